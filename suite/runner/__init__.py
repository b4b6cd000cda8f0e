"""Running a plan: worker processes, limits, resuming and Dask."""
