"""All that runs beside an estimator.

It runs on Python 3.11 and later, with NumPy, SciPy and scikit-learn alone, and imports nothing else of `suite`.
"""
