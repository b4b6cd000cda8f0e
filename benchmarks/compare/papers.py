"""Writes each paper's tables and main figure to reports/papers/NAME/.

python -m benchmarks.compare.papers [NAME ...]               runs the studies first, into reports/run-NAME
python -m benchmarks.compare.papers [NAME ...] --runs DIR    fits nothing, and takes the runs stored in DIR/NAME
"""

import argparse
import re
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.compare.harness import ROOT, clfbench

REPORTS = ROOT / "reports"
MAIN_FIGURES = {
    "odendaal": "learning-learning",
    "dornala": "dimensions-scores-against-dimensions",
    "gahlan": "ranking",
    "palma": "epochs-epochs",
    "jiao": "ranking",
}
"""By paper, a name in its report's figures/. docs/papers.md says what each shows."""

HEADING = re.compile(r"^(?=#+ )", re.MULTILINE)
FIGURE = re.compile(r"^!\[.*\]\(figures/.*\)\n*", re.MULTILINE)
LINK_TO_TABLE = re.compile(r"^.*\]\((tables/[^)]*\.md)\).*\n", re.MULTILINE)
DURATION = re.compile(r"^\| *The last command took .*\n", re.MULTILINE)
"""That command may only have resumed the run."""
EMPTY_PART = re.compile(r"^## .*\n+(?=## )", re.MULTILINE)


def tables(report: Path) -> str:
    """report.md without its figures, and with the long tables that it only links to."""
    text = (report / "report.md").read_text("utf-8")
    text = LINK_TO_TABLE.sub(lambda link: (report / link[1]).read_text("utf-8"), text)
    kept = []
    for section in HEADING.split(text):
        is_figure = section.startswith("###") and FIGURE.search(section) and "\n|" not in section
        if not is_figure:
            kept.append(FIGURE.sub("", section))
    text = EMPTY_PART.sub("", "".join(kept))
    return DURATION.sub("", text).rstrip() + "\n"


def publish(name: str, run: Path) -> None:
    with TemporaryDirectory() as folder:
        report = Path(folder)
        clfbench("report", run, "--out", report)
        figures = {path.stem: path for path in (report / "figures").glob("*.svg")}
        if MAIN_FIGURES[name] not in figures:
            sys.exit(f"{name}'s report has no figure {MAIN_FIGURES[name]!r}. It has: {', '.join(sorted(figures))}")
        out = REPORTS / "papers" / name
        out.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(figures[MAIN_FIGURES[name]], out / "figure.svg")
        (out / "tables.md").write_text(tables(report), "utf-8")
    print(f"Wrote {out}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(MAIN_FIGURES)} (all)")
    parser.add_argument("--runs", type=Path, metavar="DIR", help="a folder with a stored run for each paper")
    options = parser.parse_args()
    names = options.names or list(MAIN_FIGURES)
    for name in names:
        if name not in MAIN_FIGURES:
            parser.error(f"there is no paper {name!r}")
        if options.runs and not (options.runs / name / "run.json").is_file():
            parser.error(f"{options.runs / name} holds no run")

    for name in names:
        if options.runs:
            run = options.runs / name
        else:
            run = REPORTS / f"run-{name}"
            clfbench("run", name, "--no-report", "--out", run)
        publish(name, run)


if __name__ == "__main__":
    main()
