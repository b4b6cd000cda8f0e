"""Finding what would flatter a table's scores: ids, copies, dependent rows and columns that give the label away."""
