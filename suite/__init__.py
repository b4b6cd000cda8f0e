"""Benchmarks for classifiers."""
