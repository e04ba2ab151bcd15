"""Distributions over actions, in NumPy."""

import numpy as np


def softmax(logits: np.ndarray) -> np.ndarray:
    weights = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)


def sample(probabilities: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """One action for each row of probabilities."""
    bounds = probabilities.cumsum(axis=1)
    return (bounds > random.random((len(bounds), 1)) * bounds[:, -1:]).argmax(axis=1)


def log_probability(probabilities: np.ndarray, actions: np.ndarray) -> np.ndarray:
    return np.log(probabilities[np.arange(len(actions)), actions] + 1e-12)
