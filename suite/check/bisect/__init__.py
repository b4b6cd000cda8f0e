"""Finding the commit, package, release or Python at which a regression began."""
