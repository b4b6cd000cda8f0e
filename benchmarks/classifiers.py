"""Times, errors and memory of classifiers, each case on its first split.

To measure something else, add a `time_`, `track_` or `peakmem_` method, here or in another file of this folder.
"""

import suite

from .grid import PARAMS, STUDY


class Benchmark:
    param_names = ["algorithm", "dataset", "dimension", "samples"]
    params = PARAMS
    version = "1"  # Raise it when a case comes to mean something else. That hides the older results.
    timeout = 600
    number = 1  # asv runs `setup` before every call, so each fit gets a fresh model.
    rounds = 1
    repeat = 7  # With fewer samples, asv can call no difference significant.
    warmup_time = 0  # `load_case` warms the estimator up.
    timer = suite.timer

    def setup_cache(self):
        """With this method, asv's processes share a folder, in which each fitted model is kept for the others."""


class Fit(Benchmark):
    def setup(self, *case):
        self.model, self.data = suite.load_case(STUDY, *case)

    def time_fit(self, *case):
        self.model.fit(self.data.X_train, self.data.y_train)


class Predict(Benchmark):
    def setup(self, *case):
        self.model, self.data = suite.load_case(STUDY, *case, fitted=True)

    def time_predict(self, *case):
        self.model.predict(self.data.X_test)


class Score(Benchmark):
    """1 - score, because to asv lower is always better."""

    unit = "error"

    def setup(self, *case):
        self.model, self.data = suite.load_case(STUDY, *case, fitted=True)

    def track_accuracy_error(self, *case):
        return self.data.error(self.model, "accuracy")

    def track_f1_error(self, *case):
        return self.data.error(self.model, "f1")

    def track_auc_error(self, *case):
        return self.data.error(self.model, "auc")


suite.track_metrics(Score, STUDY)  # and any other metric that the study names


class Memory(Benchmark):
    """What a fit adds to the peak. asv's own peakmem would count the whole process."""

    unit = "bytes"

    def setup(self, *case):
        self.model, self.data = suite.load_case(STUDY, *case)

    def track_fit_memory(self, *case):
        return suite.added_bytes(lambda: self.model.fit(self.data.X_train, self.data.y_train))
