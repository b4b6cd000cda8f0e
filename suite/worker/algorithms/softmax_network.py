"""The neural network of Palma's "KNN and MLP approaches for classification problems"."""

from itertools import pairwise
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state, check_scalar, gen_batches
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from suite.worker.algorithms.validation import validate_data

# Adam's constants, as Kingma and Ba recommend them.
MEAN_DECAY = 0.9
SQUARE_DECAY = 0.999
EPSILON = 1e-8

PREDICTION_ROWS = 1000
"""Rows predicted at a time, so that the wide hidden layers take bounded memory."""


class SoftmaxNetwork(ClassifierMixin, BaseEstimator):
    """A hidden softmax layer, then a hidden ReLU layer, trained by Adam on cross-entropy with an L2 penalty.

    The defaults are the paper's, but for three numbers that it leaves open: `alpha`, `decay` and `init_scale`.
    It also names both a sigmoid output and a softmax cross-entropy. The output here is a softmax, which for two
    classes is the sigmoid of the difference between their scores. Training is in single precision, like TensorFlow's.

    Parameters
    ----------
    hidden_layer_sizes : pair of int
        The softmax units, then the ReLU units.
    alpha : float
        A batch's loss is its mean cross-entropy plus alpha / 2 times the sum of the squared weights, biases excluded.
    learning_rate_init : float
        Adam's first learning rate.
    decay : float in (0, 1]
        The learning rate is multiplied by this after every `decay_epochs` epochs.
    decay_epochs : int
        Epochs at each learning rate.
    batch_size : int
        Rows in each step. They are shuffled in every epoch.
    max_iter : int
        The epochs that `fit` runs. It never stops early.
    init_scale : float
        The standard deviation of the normal draws that weights and biases start from. 1 is TensorFlow's default.
    random_state : int, RandomState or None
        Seeds those draws and the shuffling.

    Attributes
    ----------
    coefs_, intercepts_ : list of three arrays
        Each layer's weights (inputs × units) and biases.
    n_iter_ : int
        The epochs run so far.
    """

    def __init__(
        self,
        hidden_layer_sizes: tuple[int, int] = (1024, 512),
        *,
        alpha: float = 1e-4,
        learning_rate_init: float = 1e-3,
        decay: float = 0.96,
        decay_epochs: int = 3,
        batch_size: int = 200,
        max_iter: int = 50,
        init_scale: float = 1.0,
        random_state: Any = None,
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
        self.alpha = alpha
        self.learning_rate_init = learning_rate_init
        self.decay = decay
        self.decay_epochs = decay_epochs
        self.batch_size = batch_size
        self.max_iter = max_iter
        self.init_scale = init_scale
        self.random_state = random_state

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        X, y = validate_data(self, X, y, dtype=np.float32)
        check_classification_targets(y)
        self._initialize(np.unique(y))
        for _ in range(self.max_iter):
            self._run_epoch(X, y)
        return self

    def partial_fit(self, X: np.ndarray, y: np.ndarray, classes: np.ndarray | None = None) -> Self:
        """Runs one more epoch. The first call needs `classes`, every label that any call will hold."""
        first = not hasattr(self, "classes_")
        X, y = validate_data(self, X, y, dtype=np.float32, reset=first)
        check_classification_targets(y)
        if first:
            if classes is None:
                raise ValueError("The first call to partial_fit needs classes.")
            self._initialize(np.unique(classes))
        if len(unknown := np.setdiff1d(y, self.classes_)):
            raise ValueError(f"y has labels that are not among the classes: {unknown.tolist()}.")
        self._run_epoch(X, y)
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float64, reset=False)
        scores = [forward(self.coefs_, self.intercepts_, X[rows])[-1] for rows in gen_batches(len(X), PREDICTION_ROWS)]
        return softmax(np.vstack(scores), axis=1)

    def predict(self, X: np.ndarray) -> np.ndarray:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def _check_parameters(self) -> None:
        if np.shape(self.hidden_layer_sizes) != (2,):
            raise ValueError(f"hidden_layer_sizes must be two numbers, not {self.hidden_layer_sizes!r}.")
        for units in self.hidden_layer_sizes:
            check_scalar(units, "hidden_layer_sizes", Integral, min_val=1)
        for name in ("decay_epochs", "batch_size", "max_iter"):
            check_scalar(getattr(self, name), name, Integral, min_val=1)
        for name in ("learning_rate_init", "init_scale"):
            check_scalar(getattr(self, name), name, Real, min_val=0, include_boundaries="neither")
        check_scalar(self.alpha, "alpha", Real, min_val=0)
        check_scalar(self.decay, "decay", Real, min_val=0, max_val=1, include_boundaries="right")

    def _initialize(self, classes: np.ndarray) -> None:
        self._check_parameters()
        self._random = check_random_state(self.random_state)
        widths = [self.n_features_in_, *self.hidden_layer_sizes, len(classes)]
        self.coefs_ = [self._draw(shape) for shape in pairwise(widths)]
        self.intercepts_ = [self._draw((units,)) for units in widths[1:]]
        self._adam = Adam(self.coefs_ + self.intercepts_)
        self.classes_ = classes
        self.n_iter_ = 0

    def _draw(self, shape: tuple[int, ...]) -> np.ndarray:
        return self._random.normal(scale=self.init_scale, size=shape).astype(np.float32)

    def _run_epoch(self, X: np.ndarray, y: np.ndarray) -> None:
        labels = np.searchsorted(self.classes_, y)
        rate = self.learning_rate_init * self.decay ** (self.n_iter_ // self.decay_epochs)
        order = self._random.permutation(len(X))
        for batch in gen_batches(len(X), self.batch_size):
            rows = order[batch]
            self._adam.step(gradients(self.coefs_, self.intercepts_, X[rows], labels[rows], self.alpha), rate)
        self.n_iter_ += 1


def forward(weights: list[np.ndarray], biases: list[np.ndarray], X: np.ndarray) -> list[np.ndarray]:
    """The outputs of the softmax layer and of the ReLU layer, and the class scores."""
    first = softmax(X @ weights[0] + biases[0], axis=1)
    second = np.maximum(first @ weights[1] + biases[1], 0)
    return [first, second, second @ weights[2] + biases[2]]


def gradients(
    weights: list[np.ndarray], biases: list[np.ndarray], X: np.ndarray, labels: np.ndarray, alpha: float
) -> list[np.ndarray]:
    """The gradient of a batch's loss in each of the weights, and then in each of the biases."""
    first, second, scores = forward(weights, biases, X)

    # Each delta is the gradient in a layer's values before its activation.
    output_delta = softmax(scores, axis=1)
    output_delta[np.arange(len(X)), labels] -= 1
    output_delta /= len(X)
    second_delta = (output_delta @ weights[2].T) * (second > 0)  # ReLU's derivative is 0 or 1
    upstream = second_delta @ weights[1].T
    first_delta = first * (upstream - (upstream * first).sum(axis=1, keepdims=True))

    deltas = [first_delta, second_delta, output_delta]
    layers = zip([X, first, second], deltas, weights, strict=True)
    weight_gradients = [inputs.T @ delta + alpha * weight for inputs, delta, weight in layers]
    return weight_gradients + [delta.sum(axis=0) for delta in deltas]


class Adam:
    """Kingma and Ba's optimizer, which changes the given arrays in place."""

    def __init__(self, arrays: list[np.ndarray]) -> None:
        self.arrays = arrays
        self.means = [np.zeros_like(array) for array in arrays]
        self.squares = [np.zeros_like(array) for array in arrays]
        self.steps = 0

    def step(self, gradients: list[np.ndarray], rate: float) -> None:
        self.steps += 1
        corrected_rate = rate * (1 - SQUARE_DECAY**self.steps) ** 0.5 / (1 - MEAN_DECAY**self.steps)
        for array, gradient, mean, square in zip(self.arrays, gradients, self.means, self.squares, strict=True):
            mean += (1 - MEAN_DECAY) * (gradient - mean)
            square += (1 - SQUARE_DECAY) * (gradient**2 - square)
            array -= corrected_rate * mean / (np.sqrt(square) + EPSILON)
