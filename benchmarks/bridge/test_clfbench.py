"""Run asv's classes under `pytest --benchmark-only`."""


def test_time(benchmark, timing):
    timing.run(benchmark)
