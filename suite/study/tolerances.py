"""The [check] table of a study."""

from msgspec import Struct


class Tolerances(Struct, kw_only=True, forbid_unknown_fields=True):
    tolerance: float = 0.01
