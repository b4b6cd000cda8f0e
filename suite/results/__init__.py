"""The one schema of results, and the files that hold them."""
