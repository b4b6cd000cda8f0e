"""The algorithms that a study can name."""
