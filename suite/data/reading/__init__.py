"""Users' tables, from files or from memory, as typed features and labels."""

from suite.data.reading.layout import Layout
from suite.data.reading.names import find_column
from suite.data.reading.table import from_memory, read_table

__all__ = ["Layout", "find_column", "from_memory", "read_table"]
