"""The page, in a real browser with no network."""

import shutil

import numpy as np
import pandas as pd
import pytest

import suite
from suite.report import write_report

NASTY = '</script><img src=x onerror=alert(1)> "\\ {a} \x07'
SHOWN = NASTY.replace("\x07", " ")
EXPLORER = "#main figure >> nth=0"


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("Chromium is not on the PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    random, folder = np.random.default_rng(0), tmp_path_factory.mktemp("swept")
    labels = random.choice(["constructor", "__proto__"], 300)
    table = pd.DataFrame(random.normal(size=(300, 4)) + (labels == "constructor")[:, None], columns=[*"abc", NASTY])
    suite.run(
        algorithms=["lda", "tree", NASTY],
        algorithm={NASTY: {"estimator": "naive_bayes"}},
        datasets={"gaussians": "gaussians", NASTY: (table, labels)},
        dimensions=[2, 4],
        samples=[20, 60, 180],
        splits=3,
        extras=[],
        out=folder,
        workers=1,
    )
    return folder


@pytest.fixture
def visit(browser):
    """Opens a report's page. The test fails if it logs anything, opens a dialog or asks the network."""
    heard, context = [], browser.new_context(offline=True)

    def opened(folder, width=1280):
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 900})
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda what: heard.append(what))
        page.on("request", lambda request: request.url.startswith(("file:", "data:")) or heard.append(request.url))
        page.goto((folder / "index.html").as_uri())
        return page

    yield opened
    context.close()
    assert not heard


def settled(figure):
    figure.scroll_into_view_if_needed()
    figure.and_(figure.page.locator("[aria-busy=false]")).wait_for()
    return figure


def texts(figure, role=""):
    return settled(figure).locator(f"svg {role} text").all_text_contents()


def test_the_reader_picks_dataset_measure_axis_and_size(visit, swept):
    page = visit(swept)
    chart = page.locator(EXPLORER)
    assert {"gaussians", "180 training rows", "Dimensions", "Balanced accuracy"} <= set(texts(chart))
    chart.locator("[name=At]").select_option("20 training rows")
    assert "20 training rows" in texts(chart)
    chart.locator("[name=Measure]").select_option("Fit time")
    chart.locator("[name=Against]").select_option("training rows")
    assert {"4 dimensions", "Training rows", "Fit time"} <= set(texts(chart))

    assert page.locator("h3:visible", has_text="gaussians: 4 dimensions").count() == 1
    page.locator(".toolbar [name=Dataset]").select_option(index=1)
    assert SHOWN.strip() in [text.strip() for text in texts(chart, ".role-title")]
    assert page.locator("h3:visible", has_text="gaussians: 4 dimensions").count() == 0


def test_algorithms_are_hidden_highlighted_and_hovered_over(visit, swept):
    page = visit(swept)
    chart = page.locator(EXPLORER)
    lines, bands = chart.locator(".mark-line path"), chart.locator(".mark-area path")
    settled(chart)
    assert (lines.count(), bands.count()) == (3, 0)

    page.locator("[name=Highlight]").select_option("lda")
    settled(chart)
    assert bands.count() == 1
    assert sorted(line.get_attribute("opacity") for line in lines.all()) == ["0.15", "0.15", "1"]

    page.get_by_text("Show or hide algorithms").click()
    for name in ("lda", "tree"):
        page.get_by_role("checkbox", name=name).uncheck()
    settled(chart)
    assert lines.count() == 1
    chart.locator(".role-mark.mark-symbol path").first.hover(force=True)
    tip = page.locator("#vg-tooltip-element.visible")
    rows = suite.load(swept).rows.query("dataset == 'gaussians' and n_features == 2 and n_samples == 180")
    mean = rows[rows["algorithm"] == NASTY]["balanced_accuracy"].mean()
    assert tip.text_content().startswith(f"{SHOWN}, 2 dimensions: balanced accuracy {mean:.3f} (0.")
    assert page.locator("img").count() == 0
    assert not any(
        "\x07" in path.read_text() for path in (swept / "index.html", *swept.rglob("*.svg"), swept / "report.md")
    )


def test_tables_sort_and_controls_work_from_the_keyboard(visit, swept):
    page = visit(swept)
    table = page.locator("#main table:visible").first
    table.get_by_role("button", name="Fit time").focus()
    for descending in (False, True):
        page.keyboard.press("Enter")
        times = [float(cell.get_attribute("data-n")) for cell in table.locator("td:nth-last-child(2)").all()]
        assert times == sorted(times, reverse=descending) and len(set(times)) == 3
    table.get_by_role("button", name="Algorithm").click()
    assert table.locator("td:first-child").all_inner_texts()[1:] == ["lda", "tree"]

    page.locator(".toolbar [name=Dataset]").focus()
    for key in ("Tab", "Tab", "Tab", "ArrowDown"):  # past Highlight and the list of algorithms, to Measure
        page.keyboard.press(key)
    assert "Accuracy" in texts(page.locator(EXPLORER))


def test_a_chart_is_saved_as_svg(visit, swept):
    page = visit(swept)
    with page.expect_download() as download:
        settled(page.locator(EXPLORER)).get_by_text("Save as SVG").click()
    assert "180 training rows" in download.value.path().read_text()


@pytest.mark.parametrize("which", ["swept", "report"])
def test_every_chart_draws_and_fits_a_phone(visit, which, request):
    page = visit(request.getfixturevalue(which), width=360)
    page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
    page.locator("figure").last.locator("button").wait_for(state="attached")
    if which == "swept":
        page.locator(".toolbar [name=Dataset]").select_option(index=1)
    figures = page.locator("figure:visible").all()
    assert len(figures) > 8
    for figure in figures:
        assert texts(figure)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_findings_and_tables_show_without_scripts(browser, swept):
    page = browser.new_context(java_script_enabled=False, offline=True).new_page()
    page.goto((swept / "index.html").as_uri())
    assert page.locator(".findings li").first.inner_text().startswith("On gaussians")
    assert page.locator("h3:visible", has_text="4 dimensions, 180 training rows").count() == 2
    assert page.locator("td:visible", has_text="lda").count() >= 2


def test_many_datasets_open_with_the_overall_result_and_all_can_be_seen(visit, tmp_path):
    random = np.random.default_rng(0)
    labels = np.arange(40) % 2
    tables = {f"t{n}": (random.normal(size=(40, 2)) + labels[:, None], labels) for n in range(26)}
    run = suite.benchmark(datasets=tables, algorithms=["lda", "tree"], splits=2, workers=1, progress=False)
    page = visit(write_report(type(run)(run.rows, run.facts), tmp_path, workers=1).parent)
    assert page.locator(".findings li").first.inner_text().startswith("Over 26 datasets")
    assert page.locator("section").first.get_attribute("id") == "overall"
    page.locator(".toolbar [name=Dataset]").select_option("t25")
    assert "t25" in texts(page.locator("#main figure").first)
    assert "The first 24 of 26 panels" in (tmp_path / "figures/ranking.svg").read_text()
