# Every rule but training and prediction. On linux-64, the pins in linux-64/ are used in place of this file.
channels:
  - conda-forge
dependencies:
  - python =3.14
  - gsd >=3.3
  - h5py >=3.11
  - llvmlite >=0.46,<0.51
  - matplotlib-base >=3.9
  - numba >=0.64,<0.69
  - numpy >=2.4.5
  - pandas >=2.3.3
  - platformdirs >=4
  - psutil >=5.9.4
  - pyarrow >=16
  - pyyaml >=6.0.3
  - scikit-learn >=1.5
  - scipy >=1.15
  - tqdm >=4.66
  - pip
  - pip:
      - python-calamine>=0.3 # conda-forge has no build for this Python
