"""Callbacks see under GridSearch what they see under GridSearchCV."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from suite.worker.search import GridSearch

callback = pytest.importorskip("sklearn.callback")

KS = {"model__n_neighbors": [1, 4, 9]}


class Listener(callback.FitCallback):
    """Notes each hook, with its task's place among the others."""

    def __init__(self):
        self.heard = []

    def note(self, hook, context):
        path = []
        while context is not None:
            path.append((context.task_name, context.task_id, context.max_subtasks))
            context = context.parent
        self.heard.append((hook, path))

    def setup(self, estimator, context):
        self.note("setup", context)

    def on_fit_task_begin(self, estimator, context):
        self.note("begin", context)

    def on_fit_task_end(self, estimator, context):
        self.note("end", context)

    def teardown(self, estimator, context):
        self.note("teardown", context)


class PropagatedListener(callback.AutoPropagatedCallbackMixin, Listener):
    max_propagation_depth = None


def scaled(scaler=None, model=None):
    return Pipeline([("scale", scaler or StandardScaler()), ("model", model or KNeighborsClassifier())])


def on_the_search(kind, listener):
    return kind(scaled(), KS, cv=2).set_callbacks(listener)


def on_the_pipeline(kind, listener):
    return kind(scaled().set_callbacks(listener), KS, cv=2)


def on_a_step(kind, listener):
    return kind(scaled(StandardScaler().set_callbacks(listener)), KS, cv=2)


def on_a_value_of_the_grid(kind, listener):
    return kind(scaled(), [KS | {"scale": [StandardScaler().set_callbacks(listener)]}], cv=2)


def on_a_value_in_an_array(kind, listener):
    return kind(scaled(), KS | {"scale": np.array([StandardScaler().set_callbacks(listener)])}, cv=2)


def around_the_search(kind, listener):
    search = kind(scaled(model=LogisticRegression()), {"model__tol": [0.1, 0.01]}, cv=2)
    return Pipeline([("search", search)]).set_callbacks(listener)


@pytest.mark.filterwarnings("ignore:The auto-propagated callbacks")
@pytest.mark.parametrize(
    ("build", "listener_type"),
    [
        (on_the_search, Listener),
        (on_the_search, PropagatedListener),
        (on_the_pipeline, Listener),
        (on_a_step, Listener),
        (on_a_value_of_the_grid, Listener),
        (on_a_value_in_an_array, Listener),
        (around_the_search, PropagatedListener),
    ],
)
def test_a_callback_hears_the_same(table, build, listener_type):
    ours, theirs = listener_type(), listener_type()
    build(GridSearch, ours).fit(*table(0))
    build(GridSearchCV, theirs).fit(*table(0))
    assert len(theirs.heard) > 12
    assert ours.heard == theirs.heard


def test_work_is_shared_again_once_the_callbacks_are_removed(table):
    search = on_the_search(GridSearch, Listener())
    assert set(search.fit(*table(0)).cv_results_["shortcut"]) == {""}
    assert set(search.set_callbacks().fit(*table(0)).cv_results_["shortcut"]) == {"knn"}
