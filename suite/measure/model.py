"""The estimator for a split. It is fitted on class numbers, so parameters that name labels are translated too."""

import random
from typing import Any

import numpy as np

from suite.algorithms.recipe import Recipe, as_argument, build, parameters
from suite.measure.split import Split


def _names_labels(name: str, value: Any) -> bool:
    last = name.rpartition("__")[2]
    return (last == "class_weight" and isinstance(value, dict)) or (last == "constant" and value is not None)


def arguments(params: dict[str, Any], recipe: Recipe, split: Split) -> dict[str, Any]:
    """A study's values as the estimator takes them on this split."""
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
    changes = {name: value for name, value in parameters(recipe).items() if _names_labels(name, value)} | chosen
    seed_globals(split.seed)  # after `parameters`, whose first call runs a factory too
    model = build(recipe, split.seed)
    if changes:
        model.set_params(**arguments(changes, recipe, split))
    return model


def _translated(value: Any, split: Split) -> Any:
    """Labels may be class numbers already, as scikit-learn's are for the bundled tables."""
    given = list(value) if isinstance(value, dict) else [value]
    texts = [str(each).removesuffix(".0") for each in given]
    for names in (split.classes, tuple(map(str, range(split.n_classes)))):
        if set(texts) <= set(names):
            fitted = {names[number]: place for place, number in enumerate(split.known)}
            if not isinstance(value, dict):
                return fitted.get(texts[0], value)
            return {fitted[text]: value[each] for text, each in zip(texts, given, strict=True) if text in fitted}
    raise ValueError(f"{value!r} names labels that are not among the classes: {', '.join(split.classes)}")
