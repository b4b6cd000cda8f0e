"""A digest of what a user's metric computes, which is alike on every machine and survives edits around it."""

import hashlib
import inspect
import re
import sys
from collections.abc import Iterator, Mapping
from functools import partial
from types import CodeType, FunctionType, LazyImportType
from typing import Any

import numpy as np

LIBRARIES = {"sklearn", "numpy", "scipy", "pandas", *sys.stdlib_module_names} - {"__main__"}
"""Their functions are known by name, since a new release of a library is not a new metric."""


def digest_of(*values: Any) -> str:
    """A function counts by its source and by the functions and values that it refers to."""
    return hashlib.sha256(repr(list(_described(values, []))).encode()).hexdigest()[:12]


def _described(value: Any, inside: list[Any]) -> Iterator[str]:
    """`inside` holds the values that are being described, which ends a recursion."""
    if any(value is outer for outer in inside):
        return
    text, contents = _parts(value)
    yield text
    for each in contents:
        yield from _described(each, [*inside, value])


def _parts(value: Any) -> tuple[str, list[Any]]:
    """A value's own text, and the values within it."""
    if isinstance(value, Mapping):
        return "mapping", sorted(value.items(), key=lambda item: repr(item[0]))
    if isinstance(value, set | frozenset):
        return "set", sorted(value, key=repr)
    if isinstance(value, list | tuple):
        return "list", list(value)
    if isinstance(value, np.ndarray | np.generic):
        return repr(value.tolist()), []
    if isinstance(value, partial):
        return "partial", [value.func, value.args, value.keywords]
    if inspect.ismodule(value) or (hasattr(value, "__name__") and _is_library(getattr(value, "__module__", None))):
        return value.__name__, []
    if isinstance(value, FunctionType):
        return _source(value), [_referred_to(value), value.__defaults__, value.__kwdefaults__]
    if inspect.ismethod(value):
        return "method", [value.__func__, value.__self__]
    if not _is_library(type(value).__module__) and hasattr(value, "__dict__"):
        methods = {name: each for name, each in vars(type(value)).items() if isinstance(each, FunctionType)}
        return type(value).__name__, [methods, vars(value)]
    return re.sub(r" at 0x\w+", "", repr(value)), []


def _is_library(module: str | None) -> bool:
    return (module or "").partition(".")[0] in LIBRARIES


def _source(function: FunctionType) -> str:
    try:
        return inspect.getsource(function.__code__)
    except OSError:  # typed at a prompt
        return re.sub(r" at 0x\w+", "", repr([(code.co_code, code.co_consts) for code in _codes(function.__code__)]))


def _codes(code: CodeType) -> Iterator[CodeType]:
    """With those of inner functions and comprehensions."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)


def _referred_to(function: FunctionType) -> dict[str, Any]:
    """The variables that a function reads from outside, those of the user's other modules too."""
    names = {name for code in _codes(function.__code__) for name in code.co_names}
    found = {name: _resolved(value) for name, value in function.__globals__.items() if name in names}
    found |= inspect.getclosurevars(function).nonlocals
    for module in list(filter(inspect.ismodule, found.values())):
        if not _is_library(module.__name__):
            found |= {f"{module.__name__}.{name}": getattr(module, name) for name in vars(module).keys() & names}
    return found


def _resolved(value: object) -> object:
    return value.resolve() if isinstance(value, LazyImportType) else value
