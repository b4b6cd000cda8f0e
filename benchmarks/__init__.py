"""Benchmarks for asv and pytest-benchmark. asv takes them from the working tree, and `suite` from the commit."""
