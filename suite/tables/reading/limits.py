"""The largest table that is read."""

from suite.worker.errors import InputError

MOST_BYTES = 2_000_000_000
MOST_ROWS = 20_000_000
MOST_COLUMNS = 100_000
MOST_CELLS = 250_000_000


def check_bytes(size: int) -> None:
    if size > MOST_BYTES:
        raise InputError(f"The file holds over {MOST_BYTES:,} bytes, which is the limit. Use a sample of its rows.")


def check_shape(rows: int, columns: int) -> None:
    if rows > MOST_ROWS or columns > MOST_COLUMNS or rows * columns > MOST_CELLS:
        raise InputError(
            f"The table has {rows:,} rows and {columns:,} columns. The limits are {MOST_ROWS:,} rows, "
            f"{MOST_COLUMNS:,} columns and {MOST_CELLS:,} cells. Use a sample of it."
        )
