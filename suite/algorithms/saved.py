"""A fitted model from a file, made to look like any other estimator."""

from collections.abc import Callable
from typing import Any, Self

import joblib
import numpy as np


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
