"""scikit-learn's check of an estimator's input, which was a method until 1.6."""

from sklearn.base import BaseEstimator
from sklearn.utils import validation

validate_data = getattr(validation, "validate_data", None) or BaseEstimator._validate_data
