"""The estimator for a split. It is fitted on class numbers, so parameters that name labels are translated too."""

import random
from functools import partial
from typing import Any

import numpy as np

from suite.algorithms.recipe import Recipe, as_argument, build, parameters
from suite.algorithms.saved import SavedModel
from suite.measure.split import Split


def _names_labels(name: str, value: Any) -> bool:
    last = name.rpartition("__")[2]
    return (last == "class_weight" and isinstance(value, dict)) or (last == "constant" and value is not None)


def arguments(params: dict[str, Any], recipe: Recipe, split: Split) -> dict[str, Any]:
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


def model_for(recipe: Recipe, split: Split, chosen: dict[str, Any]) -> Any:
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
