"""The tracked grid: times, errors and memory of classifiers, each case on its first split."""

from . import harness

PARAMS = [
    ["knn", "svc", "tree", "adaboost", "mlp", "logistic"],
    ["hypersphere", "digits", "breast_cancer"],
    [2, 4, 8, 16, 32, 64],
    [250, 2000],
]
CASES = harness.cases(PARAMS)


class _Case:
    param_names = ["algorithm", "dataset", "dimension", "samples"]
    params = PARAMS
    version = "1"  # Raise it when a case comes to mean something else. That hides the older results.
    timeout = 600
    number = 1
    rounds = 1
    repeat = 7  # With fewer samples, asv can call no difference significant.
    warmup_time = 1e-9  # One call.

    def setup_cache(self):
        CASES.share()


class Fit(_Case):
    def setup(self, *case):
        self.fit = CASES.fit_call(*case)

    def time_fit(self, *case):
        self.fit()


class Predict(_Case):
    def setup(self, *case):
        self.predict = CASES.predict_call(*case)

    def time_predict(self, *case):
        self.predict()


class Score(_Case):
    """1 - score, because to asv lower is always better."""

    unit = "error"

    def setup(self, *case):
        self.errors = CASES.errors(*case)

    def track_accuracy_error(self, *case):
        return self.errors["accuracy"]

    def track_f1_error(self, *case):
        return self.errors["f1"]

    def track_auc_error(self, *case):
        return self.errors["auc"]

    track_f1_error.datasets = CASES.datasets  # asv saves this, and the report reads which class F1 is about.


class Memory(_Case):
    """What a fit adds to the peak. asv's own peakmem would count the whole process."""

    unit = "bytes"

    def setup(self, *case):
        self.added = CASES.memory(*case)

    def track_fit_memory(self, *case):
        return self.added
