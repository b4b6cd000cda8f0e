"""The estimator for a split. It is fitted on class numbers, so parameters that name labels are translated too."""

import random
from collections.abc import Callable
from functools import partial
from typing import Any, Self

import joblib
import numpy as np

from suite.worker.recipe import Params, Recipe, as_argument, build, parameters
from suite.worker.split import Split


def _names_labels(name: str, value: Any) -> bool:
    last = name.rpartition("__")[2]
    return (last == "class_weight" and isinstance(value, dict)) or (last == "constant" and value is not None)


def arguments(params: Params, recipe: Recipe, split: Split) -> Params:
    """A study's values as the estimator takes them on this split."""
    if recipe.builtin:
        params = recipe.builtin.adapt(params)
    return {
        name: _translated(value, split) if _names_labels(name, value) else as_argument(value, recipe.folder)
        for name, value in params.items()
    }


def seed_globals(seed: int) -> None:
    """For randomness that no `random_state` reaches."""
    random.seed(seed)
    np.random.seed(seed)


def model_for(recipe: Recipe, split: Split, chosen: Params) -> Any:
    """The recipe's estimator, seeded for the split, with a search's choice."""
    if recipe.saved:
        return SavedModel(recipe.saved, len(split.known), partial(_places, split=split))
    changes = {name: value for name, value in parameters(recipe).items() if _names_labels(name, value)} | chosen
    seed_globals(split.seed)  # after `parameters`, whose first call runs a factory too
    model = build(recipe, split.seed)
    if changes:
        model.set_params(**arguments(changes, recipe, split))
    return model


def _places(labels: list[Any], split: Split) -> list[int | None]:
    """Each label's place among the classes that have training rows, or None.

    Labels may be class numbers already, as scikit-learn's are for the bundled tables.
    """
    texts = [_as_class(label, split) for label in labels]
    names = max(_namings(split), key=lambda names: len(set(texts) & set(names)))
    places = {names[number]: place for place, number in enumerate(split.known)}
    return [places.get(text) for text in texts]


def _as_class(label: Any, split: Split) -> str:
    """Classes are named without the padding, quotes and ".0" that a label has where pandas has read it."""
    text = str(label)
    return text if text in split.classes else text.strip().strip("'\"").removesuffix(".0")


def _namings(split: Split) -> list[tuple[str, ...]]:
    return [split.classes, tuple(map(str, range(split.n_classes)))]


def _translated(value: Any, split: Split) -> Any:
    given = list(value) if isinstance(value, dict) else [value]
    texts = {_as_class(label, split) for label in given}
    if not any(texts <= set(names) for names in _namings(split)):
        raise ValueError(f"{value!r} names labels that are not among the classes: {', '.join(split.classes)}")
    places = _places(given, split)
    if not isinstance(value, dict):
        return value if places[0] is None else places[0]
    return {place: value[label] for label, place in zip(given, places, strict=True) if place is not None}


class SavedModel:
    """It is never refitted, takes the table's own columns, and answers in the table's own labels."""

    def __init__(self, path: str, n_known: int, places_of: Callable[[list[Any]], list[int | None]]) -> None:
        """`places_of` gives each label's place among the `n_known` classes of a split."""
        self._model, self._n_known, self._places_of = joblib.load(path), n_known, places_of
        if not hasattr(self._model, "predict"):
            raise TypeError(f"the file holds a {type(self._model).__name__}, which has no predict method")
        classes = getattr(self._model, "classes_", None)
        self._places = None if classes is None else dict(zip(classes, places_of(list(classes)), strict=True))

    def fit(self, features: Any, labels: Any) -> Self:
        return self

    def predict(self, features: Any) -> np.ndarray:
        labels = np.ravel(self._model.predict(self._columns(features))).tolist()
        places = self._places or dict(zip(labels, self._places_of(labels), strict=True))
        predicted = [places[label] for label in labels]
        if None in predicted:
            raise ValueError(f"it predicted {labels[predicted.index(None)]!r}, which is not a class of the data")
        return np.array(predicted)

    def __getattr__(self, name: str) -> Any:
        """Offers class scores only where the model does, and for the data's own classes."""
        if name not in ("predict_proba", "decision_function") or not self._places:
            raise AttributeError(name)
        method = getattr(self._model, name)
        places = [place for place in self._places.values() if place is not None]
        if None in self._places.values() or len(places) != self._n_known:
            raise AttributeError(name)

        def in_our_order(features: Any) -> np.ndarray:
            scores = np.asarray(method(self._columns(features)))
            if scores.ndim == 1:
                return scores if places == [0, 1] else -scores
            return scores[:, np.argsort(places)]

        return in_our_order

    def _columns(self, features: Any) -> Any:
        """Those that it was fitted on. One that was fitted on an array gets an array."""
        if not hasattr(features, "columns"):
            return features
        names = getattr(self._model, "feature_names_in_", None)
        if names is None:
            return features.to_numpy() if hasattr(self._model, "n_features_in_") else features
        if lacking := [name for name in names if name not in features.columns]:
            raise ValueError(f"it was fitted on columns that the table lacks: {', '.join(lacking)}")
        return features[list(names)]
