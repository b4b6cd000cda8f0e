"""ARFF as Weka specifies it."""

import numpy as np
import pandas as pd
import pytest

from suite.tables.reading import cells as limits
from suite.worker.errors import InputError

HEAD = "@relation r\n@attribute x numeric % in cm\n@attribute\tlabel\t{up, '5% down'} % {two}\n@data % rows\n"


@pytest.mark.parametrize(
    "rows",
    [
        "1,up % checked, twice\n2,'5% down'% it's fine\n",
        "1\tup\n2\t'5% down'\n",
        '1 ,\t up,\n2  "5% down"\n',
        "1,up,{5}\n2,'5% down', {0.5} % light\n",
        "{0 1}, {2}\n{0 2, 1 '5% down'} % sparse\n",
    ],
)
def test_rows(read, rows):
    table = read(HEAD + rows)
    assert table.features["x"].tolist() == [1, 2]
    assert table.labels.tolist() == ["up", "5% down"]


def test_weights_are_noted(read):
    assert "weights are not used" in read(HEAD + "1,up,{5}\n2,'5% down'\n").notes[0]


def test_what_other_programs_write(read):
    table = read("@relation r\n@attribute x real [0, 9]\n@attribute label {a b,\n c}\n@inputs x\n@data\n2,a b\n,c\n")
    np.testing.assert_array_equal(table.features["x"], [2, np.nan])
    assert table.labels.tolist() == ["a b", "c"]


@pytest.mark.parametrize(
    ("form", "cell"),
    [
        ("", "2024-02-01T15:04:00"),
        ('"dd/MM/yyyy HH:mm"', '"01/02/2024 15:04"'),
        ("'MM/dd/yy hh:mm a'", "'02/01/24 03:04 PM'"),
        ("'yyyy-MM-dd HH:mm z'", "'2024-02-01 15:04 UTC'"),
        ("yyyyMMddHHmm", "202402011504"),
        ("\"yyyy-MM-dd'T'HH:mm:ss.SSSZ\"", "2024-02-01T16:04:00.000+0100"),
    ],
)
def test_dates(read, form, cell):
    table = read(f"@relation r\n@attribute t DATE {form}\n@attribute label {{a,b}}\n@data\n{cell},a\n?,b\n")
    assert table.features["t"].tolist() == [pd.Timestamp("2024-02-01 15:04"), pd.NaT]


def test_attribute_lines_are_not_rows(read, monkeypatch):
    monkeypatch.setattr(limits, "MOST_CELLS", 250)
    attributes = "".join(f"@attribute x{n} numeric\n" for n in range(100))
    table = read(f"@relation r\n{attributes}@attribute label {{a,b}}\n@data\n{{0 1}}\n{{100 b}}\n")
    assert table.features.shape == (2, 100)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (HEAD + "1,up\n2,sideways\n", "Line 6 has 'sideways' for 'label'"),
        (HEAD + "1,up\n2\n", "Line 6 has 1 values"),
        (HEAD + "{2 1}\n", "Line 5 has a value at 2"),
        (HEAD, "rows of data"),
        (HEAD.replace("numeric", "date yyyy-MM") + "soon,up\n", "Line 5 has 'soon' for 'x'"),
        (HEAD.replace("numeric", "relational"), "relational"),
    ],
)
def test_refusal(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)
