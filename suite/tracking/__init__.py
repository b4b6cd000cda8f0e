"""What asv and pytest-benchmark call. Benchmarks run against old commits, so add to it and rename nothing."""
