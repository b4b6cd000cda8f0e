"""Figures show the numbers that they claim to, however they are drawn."""

import re
import zlib

import pytest

from suite.report.charts import marks
from suite.report.charts.converting import convert, converter
from suite.report.charts.data import MOST_BARS, column_spec
from suite.report.charts.drawing import Figure, as_json
from suite.report.charts.style import algorithm_key
from suite.report.document import Panel
from suite.results.schema import Distribution

CLASSES = {"a": 1000, "b": 200}


def test_shares_are_of_the_whole_class_where_values_are_missing():
    records = column_spec("x", Distribution([[100, 400], [150, 50]], edges=[0, 1, 2]), CLASSES)["data"]["values"]
    assert [record["y"] for record in records] == [0.1, 0.4, 0.75, 0.25]


def test_the_commonest_categories_are_drawn_with_their_true_shares():
    names = [f"c{number:02}" for number in range(MOST_BARS + 1)]
    records = column_spec("x", Distribution([[1] + [10] * MOST_BARS] * 2, categories=names), CLASSES)["data"]["values"]
    assert [record["x"] for record in records] == names[1:] * 2
    assert [record["y"] for record in records] == pytest.approx([0.01] * MOST_BARS + [0.05] * MOST_BARS)


def flat_lines():
    specs = {}
    for height in (1e-7, 0.5, 3e4):
        records = [{"name": "a", "x": x, "y": height} for x in (1, 2)]
        spec = marks.lines(
            ["A title"], records, marks.Axis("日本語\x00"), marks.axis_of("fit_seconds"), algorithm_key("a")
        )
        specs[str(height)] = as_json(Figure("", [Panel(spec)], 1).spec)
    return specs


def page_of(pdf):
    """Its size, its fonts and what it draws. The order in which the file holds the fonts changes from run to run."""
    number = re.search(rb"/Contents (\d+) 0 R", pdf)[1]
    stream = re.search(rb"(?s)\n%s 0 obj.*?stream\n(.*?)\nendstream" % number, pdf)[1]
    return re.search(rb"/MediaBox .*", pdf)[0], set(re.findall(rb"/BaseFont .*", pdf)), zlib.decompress(stream)


def drawings(files):
    return {name: page_of(content) if name.endswith(".pdf") else content for name, content in files.items()}


def test_figures_are_the_same_in_this_process_and_in_others():
    with converter(2) as start:
        files = start(flat_lines())()
    assert drawings(files) == drawings(convert(flat_lines()))
    assert drawings(files)["0.5.pdf"] != drawings(files)["1e-07.pdf"]
    assert files["0.5.pdf"].startswith(b"%PDF") and b">500ms<" in files["0.5.svg"]


def test_a_drawing_process_that_fails_gives_a_message():
    with pytest.raises(ChildProcessError, match="draws the figures stopped"), converter(2) as start:
        start({"broken": "{"})()


def test_an_algorithm_keeps_its_colour_in_every_report():
    few, many = algorithm_key(["mine", "svc"]), algorithm_key(["knn", "other", "svc", "mine", *map(str, range(40))])
    assert [few[name].colour for name in few] == [many[name].colour for name in few]
    assert len(set(many.values())) == len(many)
