"""A check's verdicts as sentences, files and a page."""
