"""Vega-Lite definitions as SVG and PDF. Run as a script, this file converts those that it is sent.

The converter holds Python's lock while it works, so only other processes can draw beside the rest of a report.
"""

import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import vl_convert

MOST_PROCESSES = 4

type Specs = dict[str, str]
"""Definitions as JSON, by a figure's name."""
type Files = dict[str, bytes]


def as_svg(spec: str) -> str:
    return vl_convert.vegalite_to_svg(spec, allowed_base_urls=[])


def convert(specs: Specs) -> Files:
    files: Files = {}
    for name, spec in specs.items():
        svg = as_svg(spec)
        files |= {f"{name}.svg": svg.encode(), f"{name}.pdf": vl_convert.svg_to_pdf(svg)}
    return files


@contextmanager
def converter(workers: int) -> Iterator[Callable[[Specs], Callable[[], Files]]]:
    """Gives a function that starts converting, whose result waits for the files. One worker is this process.

    Further processes start now, since each takes half a second to get ready.
    """
    if workers == 1:
        yield lambda specs: lambda: convert(specs)
        return
    with ExitStack() as stack:
        threads, children = stack.enter_context(ThreadPoolExecutor()), []
        for _ in range(min(workers, MOST_PROCESSES)):
            pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
            children.append(stack.enter_context(subprocess.Popen([sys.executable, "-P", __file__], **pipes)))  # type: ignore[call-overload]
            stack.callback(children[-1].kill)

        def start(specs: Specs) -> Callable[[], Files]:
            names = sorted(specs, key=lambda name: len(specs[name]))
            shares = [{name: specs[name] for name in names[at :: len(children)]} for at in range(len(children))]
            results = threads.map(_convert_in, children, shares)
            return lambda: {name: content for files in results for name, content in files.items()}

        yield start


def _convert_in(child: subprocess.Popen, specs: Specs) -> Files:
    files, errors = child.communicate(pickle.dumps(specs))
    if child.returncode:
        cause = errors.decode(errors="replace").strip()[-300:] or f"it ended with code {child.returncode}"
        raise ChildProcessError(f"The process that draws the figures stopped: {cause}. `clfbench report` tries again.")
    return pickle.loads(files)


if __name__ == "__main__":
    as_svg('{"mark": "point"}')
    pickle.dump(convert(pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
