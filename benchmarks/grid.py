"""The tracked cases. asv takes this folder from the working tree, and `suite` from a commit that may be older."""

import suite

PARAMS = [
    ["knn", "svc", "tree", "adaboost", "mlp", "logistic"],
    ["hypersphere", "digits", "breast_cancer"],
    [2, 4, 8, 16, 32, 64],
    [250, 2000],
]


def _skip(*arguments, **options):
    raise NotImplementedError("This commit is older than the benchmarks.")


def study_of(params, grids=None):
    """A study of the algorithms and datasets that the commit has. asv skips the cases of any others."""
    if not hasattr(suite, "track_metrics"):
        suite.track_metrics = lambda benchmarks, study: None
    if getattr(suite, "load_case", _skip) is _skip:
        suite.load_case = suite.load_search = _skip
        return {}

    from suite.study.catalogue import DATASETS
    from suite.worker.algorithms.catalogue import ALGORITHMS

    algorithms, datasets, dimensions, samples = params
    study = {
        "algorithms": [name for name in algorithms if name in ALGORITHMS] or None,
        "datasets": [name for name in datasets if name in DATASETS] or DATASETS[:1],
        "dimensions": dimensions,
        "samples": samples,
        "algorithm": {name: {"grid": grid} for name, grid in (grids or {}).items() if name in ALGORITHMS},
    }
    suite.case_axes(study)  # which reads the data once, before asv forks
    return study


STUDY = study_of(PARAMS)
