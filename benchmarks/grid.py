"""The tracked cases. asv takes this folder from the working tree, and `suite` from the commit under test."""

import suite

PARAMS = [
    ["knn", "svc", "tree", "adaboost", "mlp", "logistic"],
    ["hypersphere", "digits", "breast_cancer"],
    [2, 4, 8, 16, 32, 64],
    [250, 2000],
]


def study_of(params, grids=None):
    algorithms, datasets, dimensions, samples = params
    study = {"algorithms": algorithms, "datasets": datasets, "dimensions": dimensions, "samples": samples}
    study["algorithm"] = {name: {"grid": grid} for name, grid in (grids or {}).items()}
    suite.case_axes(study)  # which reads the data once, before asv forks
    return study


STUDY = study_of(PARAMS)
