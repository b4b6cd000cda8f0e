"""Reach `suite.tracking` in the commit under test, which may be older than it."""

from importlib.util import find_spec


class _Lacking:
    datasets = {}

    def share(self):
        pass

    def __getattr__(self, name):
        raise NotImplementedError(f"This commit cannot measure {name}.")


def cases(params, **settings):
    """The cases of a grid. In a commit that cannot run them, asv skips them all."""
    if find_spec("suite.tracking") is None or find_spec("suite.tracking.cases") is None:
        return _Lacking()
    from suite.tracking.cases import of_grid

    return of_grid(*params, **settings)
