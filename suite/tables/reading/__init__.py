"""Users' tables, from files or from memory, as typed features and labels."""

from suite.tables.reading.layout import Layout
from suite.tables.reading.names import find_column
from suite.tables.reading.table import from_memory, read_table

__all__ = ["Layout", "find_column", "from_memory", "read_table"]
