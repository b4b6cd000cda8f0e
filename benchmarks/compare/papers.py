"""Runs the five papers' studies, and writes their findings and tables into docs/papers.md.

python -m benchmarks.compare.papers
"""

import re
import subprocess
import sys
from pathlib import Path
from time import perf_counter

from suite import load
from suite.analysis.findings import findings
from suite.report.text import markdown

ROOT = Path(__file__).parents[2]
MARK = "<!-- All below is written by `python -m benchmarks.compare.papers`. -->"
SHOWN = {
    "odendaal": ["Published scores beside ours", "wine_quality_leak_free: ", "nasa_leak_free: "],
    "dornala": ["Published scores beside ours", "Published times beside ours"],
    "gahlan": ["Published scores beside ours"],
    "palma": ["Published scores beside ours"],
    "jiao": ["Published scores beside ours"],
}
"""The starts of the titles of the report's tables to show. Of several, the last is taken."""


def rerun(name):
    out, start = ROOT / "reports" / f"run-{name}", perf_counter()
    subprocess.run([sys.executable, "-m", "suite", "run", name, "--out", out], check=True, stdout=subprocess.DEVNULL)
    print(f"{name}: {perf_counter() - start:.0f} s")
    return out


def section(name, out):
    run, report = load(out), (out / "report.md").read_text("utf-8")
    main = run.facts.parts["main"]
    parts = [f"## {markdown(main.title)}", "\n".join(f"- {markdown(each)}" for each in findings(run))]
    parts += map(markdown, main.notes)
    for title in SHOWN[name]:
        parts.append(re.findall(rf"### {re.escape(markdown(title))}.*\n\n(?:\|.*\n)+", report)[-1].strip())
    if credits := dict.fromkeys(facts.credit for facts in run.facts.datasets.values() if facts.credit):
        parts.append(markdown(f"Data: {'. '.join(credits)}."))
    return "\n\n".join(parts)


def write_page(folders):
    page = ROOT / "docs" / "papers.md"
    introduction = page.read_text("utf-8").partition(MARK)[0]
    page.write_text("\n\n".join([introduction + MARK, *map(section, SHOWN, folders)]) + "\n", "utf-8")


if __name__ == "__main__":
    write_page([rerun(name) for name in SHOWN])
