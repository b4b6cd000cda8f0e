"""From asv's results to the steps and drifts along a history."""
