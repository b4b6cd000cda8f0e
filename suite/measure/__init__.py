"""One case on one split: predictions, scores, times and memory.

This package imports only NumPy, SciPy and scikit-learn, so that it runs in an environment of other versions.
"""
