import html
import re

from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from suite.report.rendering import escaped
from suite.report.text import markdown, shortened

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
TEXT = st.text("ab1 _*`[]()<>&|\\$#~!-+=.:;", min_size=1, max_size=12).map(str.strip).filter(bool)


@given(TEXT)
@example("1. a")
@settings(max_examples=300, derandomize=True, deadline=None)
def test_markdown_renders_as_the_text_itself(text):
    cell = re.search(r"<td>(.*)</td>", PARSER.render(f"| h |\n|---|\n| {markdown(text)} |"))[1]
    paragraph = re.fullmatch(r"<p>(.*)</p>\n", PARSER.render(markdown(text)))[1]
    assert "<" not in cell + paragraph
    assert html.unescape(cell) == html.unescape(paragraph) == text


def test_ordinary_names_stay_readable():
    assert markdown("naive_bayes, 0.95 (+0.1)") == "naive_bayes, 0.95 (+0.1)"


def test_latex():
    assert escaped("[a] $x_1$ & 50%\n\\input{f}") == r"{[}a{]} \$x\_1\$ \& 50\% \textbackslash{}input\{f\}"
    assert escaped("≥50K Ürgüp") == r"$\geq$50K \"{U}rg\"{u}p"


def test_shortened_names_keep_their_ends():
    assert shortened("measurement of length 12", 10) == "measur… 12"
