"""Source code that travels inside a model's file, so that the file loads where clfbench is not installed.

Source, unlike the bytecode that cloudpickle stores, runs on any Python. This module travels too, and is the first to
run when the file is loaded, so it imports only the standard library.
"""

import copyreg
import hashlib
import re
import sys
from types import ModuleType
from typing import Any

SELF = "suite.tables.model.bundle"
OWN_IMPORT = re.compile(r"^( *)from (suite\.[\w.]+) import", re.MULTILINE)
_UNPICKLE = f"exec(sources[{SELF!r}], scope := {{}}) or scope['Bundle'](sources)"


class Bundle:
    """Modules of ours, by name. They run under names of their own, apart from any installed clfbench."""

    def __init__(self, sources: dict[str, str]) -> None:
        self.sources = sources
        self._prefix = f"clfbench_{hashlib.sha256(repr(sorted(sources.items())).encode()).hexdigest()[:12]}_"

    def __reduce__(self) -> tuple[Any, ...]:
        """Before any of the modules is there, only a built-in can start them."""
        return eval, (_UNPICKLE, {"sources": self.sources})

    def __getitem__(self, place: tuple[str, str]) -> Any:
        """A class or function, by its module and name."""
        return getattr(self._module(place[0]), place[1])

    def __call__(self, module: str, name: str) -> Any:
        """An empty instance of a class, for pickle to fill."""
        kind = self[module, name]
        return kind.__new__(kind)

    def _alias(self, name: str) -> str:
        return self._prefix + name.replace(".", "_")

    def _module(self, name: str) -> ModuleType:
        alias = self._alias(name)
        if alias not in sys.modules:
            sys.modules[alias] = ModuleType(alias)
            try:
                self._run(name, sys.modules[alias])
            except BaseException:
                del sys.modules[alias]
                raise
        return sys.modules[alias]

    def _run(self, name: str, module: ModuleType) -> None:
        source = self.sources[name]
        for _, imported in OWN_IMPORT.findall(source):
            if imported in self.sources:
                self._module(imported)
        source = OWN_IMPORT.sub(lambda line: f"{line[1]}from {self._alias(line[2])} import", source)
        exec(compile(source, f"<{name} in a saved model>", "exec"), vars(module))
        for each in vars(module).values():
            if isinstance(each, type) and each.__module__ == module.__name__ and hasattr(each, "get_params"):
                self._pickle_with_bundle(each, name)

    def _pickle_with_bundle(self, estimator: type, module: str) -> None:
        """So that a loaded model can be saved again, or sent to another process."""
        copyreg.pickle(estimator, lambda each: (self, (module, estimator.__name__), each.__getstate__()))
