"""From two sides to verdicts, with their causes."""
