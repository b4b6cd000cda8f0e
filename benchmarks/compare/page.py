"""How soon the page of 100 datasets × 17 algorithms can be used, in Chromium.

python -m benchmarks.compare.page [FOLDER]
"""

import shutil
import sys
import tempfile
from pathlib import Path
from time import perf_counter

import numpy as np
from playwright.sync_api import sync_playwright

import suite

MOST_SECONDS = 3


def write_page(folder):
    """The algorithms are trees of 17 depths, since their cost does not matter here."""
    random, labels = np.random.default_rng(0), np.arange(300) % 2
    tables = {
        f"table{n}": (random.normal(size=(300, 8)) + random.random(8) * labels[:, None], labels) for n in range(100)
    }
    trees = {f"depth{n}": {"estimator": "tree", "params": {"max_depth": n}} for n in range(1, 18)}
    results = suite.benchmark(datasets=tables, algorithm=trees, progress=False)
    start = perf_counter()
    page = results.report(folder)
    print(f"Writing the report: {perf_counter() - start:.1f} s. The page: {page.stat().st_size / 1e6:.1f} MB.")
    return page


def main(folder):
    path = write_page(folder)
    with sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page(offline=True)
        start = perf_counter()
        page.goto(path.resolve().as_uri())
        page.locator("figure svg").first.wait_for()
        opened = perf_counter() - start
        page.locator(".toolbar [name=Dataset]").select_option("table99")
        page.locator("#main figure").first.scroll_into_view_if_needed()
        page.locator("#main figure svg", has_text="table99").first.wait_for()
        print(f"First chart: {opened:.1f} s. The last dataset's, once picked: {perf_counter() - start:.1f} s.")
    return int(opened > MOST_SECONDS)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        sys.exit(main(Path(sys.argv[1] if sys.argv[1:] else temporary)))
