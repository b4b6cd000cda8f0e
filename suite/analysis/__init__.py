"""Rows as intervals, rankings, scaling laws and forecasts. It gives numbers; suite.report words and draws them."""
