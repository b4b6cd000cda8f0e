"""The estimators that scikit-learn lacks, as a study names them: `suite.algorithms.c45:C45Classifier`."""

from suite.worker import algorithms

__path__ = algorithms.__path__
