"""Forecasts that need no network, for the networks to be measured against."""

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LinearRegression, RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from flockcast.geometry.graph import Graph

_CELL_SIDES = (1, 2, 4, 8)  # in radii


def coarse_features(graph: Graph, radius: float) -> list[float]:
    """v_a(0) and, for square cells of several sizes: the order within them, among them, and the crowding."""
    directions = np.exp(1j * graph.headings)
    features: list[float] = [abs(directions.mean())]
    for side in _CELL_SIDES:
        across = int(np.clip(round(graph.box / (side * radius)), 2, 2 + np.sqrt(len(directions))))
        cell = (graph.ticks.astype(np.int64) * across >> 32) @ [1, across]
        counts = np.bincount(cell, minlength=across**2)
        sums = np.bincount(cell, directions.real, across**2) + 1j * np.bincount(cell, directions.imag, across**2)
        aligned = counts * sums / np.maximum(abs(sums), 1e-12)  # as if each cell had reached consensus
        features += [abs(sums).sum() / counts.sum(), abs(aligned.sum()) / counts.sum(), counts.std() / counts.mean()]
    return features


def baseline_forecasts(
    training: NDArray[np.float64], truth: NDArray[np.float64], test: NDArray[np.float64]
) -> dict[str, NDArray[np.float64]]:
    """Each baseline's (test runs, outputs), from `coarse_features` and the training runs' true outputs."""
    ridge = make_pipeline(StandardScaler(), RidgeCV(np.logspace(-2, 5, 15), alpha_per_target=True))
    forecasts = {
        "training_mean": np.tile(truth.mean(axis=0), (len(test), 1)),
        "va0_regression": LinearRegression().fit(training[:, :1], truth).predict(test[:, :1]),
        "coarse_ridge": ridge.fit(training, truth).predict(test),
    }
    return {name: values.reshape(len(test), -1) for name, values in forecasts.items()}
