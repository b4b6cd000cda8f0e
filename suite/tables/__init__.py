"""A user's table as a dataset, and the model that is saved for it. A file becomes a `Split` in four steps:

1. `reading.files.read_cells` finds the file's `Cells`, whatever its format.
2. `reading.table.read_table` learns each column's format and applies it, which gives a `Table`.
3. `opening.open_table` drops ids, makes the matrix and tests for leaks, which gives one `TableDataset` or two.
4. `dataset.TableDataset.split` takes one split's rows, and imputes, scales and selects by its training rows.

The first three are done once, before a study is planned.
"""
