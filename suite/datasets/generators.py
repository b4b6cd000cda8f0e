"""Two-class problems that can be drawn at any size and dimension.

Each draws one matrix, row by row, from NumPy's frozen legacy stream. So a smaller draw is the start of a larger one,
and no NumPy release changes the data.
"""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist

import numpy as np
from numpy.random import RandomState
lazy import pandas as pd

from suite.datasets.dataset import UNPREPARED, Cut, Shape
from suite.datasets.folds import Design, Strata
from suite.results.schema import DatasetFacts, Scheme
from suite.worker.split import Split
lazy from suite.datasets.splits import prepare_split

TEST_ROWS = 2000
USUAL_ROWS = 2000
USUAL_DIMENSION = 32

type Drawn = tuple[np.ndarray, np.ndarray]


def hyperplane(random: RandomState, rows: int, direction: np.ndarray, bayes_error: float) -> Drawn:
    """A uniform cube, cut by a plane through its centre."""
    points = random.uniform(-1, 1, (rows, len(direction)))
    return points, points @ direction > 0


def hypersphere(random: RandomState, rows: int, direction: np.ndarray, bayes_error: float) -> Drawn:
    """A uniform direction and radius, cut at the median radius."""
    normal = random.standard_normal((rows, len(direction) + 2))
    radius = np.exp(-(normal[:, -2:] ** 2).sum(axis=1) / 2)  # uniform, since the sum is exponential
    points = normal[:, :-2]
    return points * (radius / np.linalg.norm(points, axis=1))[:, None], radius > 0.5


def gaussians(random: RandomState, rows: int, direction: np.ndarray, bayes_error: float) -> Drawn:
    """Two overlapping normal classes, with the same Bayes error in every dimension."""
    normal = random.standard_normal((rows, len(direction) + 1))
    offset = np.sign(normal[:, -1:]) * NormalDist().inv_cdf(1 - bayes_error)
    return normal[:, :-1] + offset * direction, normal[:, -1] > 0


def noisy(random: RandomState, rows: int, direction: np.ndarray, bayes_error: float) -> Drawn:
    """A wave in the first two features; the others are noise."""
    points = random.uniform(-1, 1, (rows, max(len(direction), 2)))
    return points[:, : len(direction)], points[:, 1] > 0.6 * np.sin(1.5 * np.pi * points[:, 0])


GENERATORS: dict[str, Callable[[RandomState, int, np.ndarray, float], Drawn]] = {
    each.__name__: each for each in (hyperplane, hypersphere, gaussians, noisy)
}
BAYES_ERRORS = {"gaussians": 0.1}
"""The default for each generator whose classes overlap."""


@dataclass(frozen=True)
class Generated:
    source: str
    bayes_error: float | None = None
    rows: int = USUAL_ROWS
    features: int = USUAL_DIMENSION
    dev_rows: int | None = None

    only_raw = ""
    other = None

    @cached_property
    def facts(self) -> DatasetFacts:
        points, labels = self._draw(Cut(Design(), 0, None, 4), rows=64, stream=0)
        digest = hashlib.sha256(repr((points.round(8).tolist(), labels.tolist(), self.dev_rows)).encode())
        return DatasetFacts(
            checksum=digest.hexdigest()[:16],
            classes={"0": None, "1": None},
            positive="1",
            source=self.source,
            generated=True,
            bayes_error=self.bayes_error,
            notes=[GENERATORS[self.source].__doc__ or ""],
        )

    def scheme(self, design: Design) -> Scheme:
        return "draws"

    def count(self, design: Design) -> int:
        return design.count()

    def shapes(self, design: Design, sizes: list[int] | None, dimensions: list[int] | None) -> list[Shape]:
        return sorted({Shape(n, d, n, d) for n in sizes or [self.rows] for d in dimensions or [self.features]})

    def test_rows(self, cut: Cut) -> np.ndarray:
        return np.arange(0)

    def split(self, cut: Cut) -> Split:
        X_train, y_train = self._draw(cut, cut.size or self.rows, stream=0)
        X_test, y_test = self._draw(cut, TEST_ROWS, stream=1)
        X_dev, y_dev = self._draw(cut, self.dev_rows, stream=2) if self.dev_rows else (None, None)
        split = Split(
            X_train=X_train,
            y_train=y_train,
            X_test=X_test,
            y_test=y_test,
            X_dev=X_dev,
            y_dev=y_dev,
            n_classes=len(self.facts.classes),
            classes=tuple(self.facts.classes),
            average=self.facts.average,
            seed=cut.design.seed_of(cut.index),
            n_columns=X_train.shape[1],
        )
        return prepare_split(split, cut, Strata(y_train))

    def _draw(self, cut: Cut, rows: int, stream: int) -> Drawn:
        problem = [cut.design.seed, cut.dimension or self.features]
        direction = RandomState(problem).standard_normal(problem[1])
        random = RandomState([*problem, cut.index, stream])
        points, labels = GENERATORS[self.source](
            random, rows, direction / np.linalg.norm(direction), self.bayes_error or 0
        )
        return pd.DataFrame(points).add_prefix("x") if cut.view in UNPREPARED else points, labels.astype(np.int64)
