"""Datasets: generators, tables, their splits and their preparation."""
