"""An algorithm, refitted on all rows, as one scikit-learn Pipeline and as a file."""
