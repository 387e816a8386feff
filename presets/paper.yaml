# The papers' size: 100 training and 100 test runs a condition, long enough to settle.

papers:
  wang2_noise: { seeds: 0-11 }
  wang2_density: { seeds: 0-19, steps: 10000, times: [6000, 8000, 10000] }
  liu3: { seeds: 0-999 }

forecasts:
  wang:
    times: [0, 10, 30, 100, 300, 1000, 3000, 10000, 20000]
    test: 0-99
    validation: 100-119
    train: 120-219
    reruns: 20
    networks:
      cdgnet: { updates: 600 }
  liu:
    test: 0-99
    validation: 100-149
    train: 150-249
    reruns: 100
    networks:
      gn_active: { updates: 800 }
