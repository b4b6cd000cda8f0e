"""Users' tables, from files or from memory, as typed features and labels.

`files` gives a file's cells, `columns` learns each column's format, `labels` reads the target, and `table` joins them.
"""

from suite.tables.reading.cells import Layout, find_column
from suite.tables.reading.table import from_files, from_memory, read_table

__all__ = ["Layout", "find_column", "from_files", "from_memory", "read_table"]
