"""Setting up asv, pytest-benchmark and the check in a user's own repository."""
