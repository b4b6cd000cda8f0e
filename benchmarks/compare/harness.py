"""What the comparisons share: their command line, running and timing commands, peers, scratch repositories and tables.

A script is a list of measurements. Each is a function of the options that prints its figures, and returns whether they
meet their targets, or None if they have none. Measure on a quiet machine, with bytecode caching on.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from math import inf
from multiprocessing import get_context
from pathlib import Path
from time import perf_counter

from tabulate import tabulate
from uv import find_uv_bin

ROOT = Path(__file__).parents[2]
THIS_PYTHON = Path(sys.executable)


class MissingOption(Exception):
    """A measurement needs a file that was not given."""


class Options(argparse.Namespace):
    """The command line, and `work`: an empty folder for the measurement."""

    against = None

    def rounds_or(self, usual):
        return self.rounds or (1 if self.toy else usual)

    def chosen(self, scenarios):
        found = {name: each for name, each in scenarios.items() if self.only in name}
        if not found:
            sys.exit(f"No scenario has {self.only!r} in its name. There are: {'; '.join(scenarios)}")
        return found

    def needs(self, name):
        if not getattr(self, name):
            raise MissingOption(f"--{name}")
        return getattr(self, name)

    @property
    def pythons(self):
        """The interpreter of each install to measure, by its name in tables."""
        return {"this": THIS_PYTHON} | ({"other": self.against} if self.against else {})


def main(about, measurements, side_by_side=(), **paths):
    """Runs the measurements that the command line names, and exits with 1 if one misses a target.

    Those in `side_by_side` can measure another install too. `paths` are further options, each with its help.
    """
    by_name = {each.__name__: each for each in measurements}
    listed = "\n".join(f"  {name:<14}{each.__doc__.splitlines()[0]}" for name, each in by_name.items())
    parser = argparse.ArgumentParser(
        description=about, epilog=f"measurements:\n{listed}", formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("names", nargs="*", choices=by_name, metavar="MEASUREMENT", help="by default, all")
    parser.add_argument("--rounds", type=int, metavar="N", help="how often to repeat a measurement that repeats")
    parser.add_argument("--only", default="", metavar="WORD", help="only the scenarios with this in their names")
    parser.add_argument("--toy", action="store_true", help="the smallest size, to try the script; ignores targets")
    if side_by_side:
        able = " and ".join(each.__name__ for each in side_by_side)
        about_it = f"another install's interpreter, to measure in turns with this one ({able})"
        parser.add_argument("--against", type=_existing, metavar="PYTHON", help=about_it)
    for name, about_it in paths.items():
        parser.add_argument(f"--{name}", type=_existing, metavar="PATH", help=about_it)
    options = parser.parse_args(namespace=Options())
    possible = side_by_side if options.against else measurements
    chosen = [by_name[name] for name in options.names] or possible
    if not set(chosen) <= set(possible):
        parser.error(f"--against is only for {able}")

    missed = []
    for measurement in chosen:
        with tempfile.TemporaryDirectory() as work:
            options.work = Path(work)
            try:
                met = measurement(options)
            except MissingOption as option:
                if options.names:
                    parser.error(f"{measurement.__name__} needs {option}")
                print(f"Left out: {measurement.__name__}, which needs {option}.\n")
                continue
        if met is not None and not met and not options.toy:
            missed.append(measurement.__name__)
    if missed:
        sys.exit(f"Missed a target: {', '.join(missed)}")


def _existing(text):
    # Not resolved: an environment's python is a link to one outside it.
    path = Path(text).absolute()
    if not path.exists():
        raise argparse.ArgumentTypeError(f"{text} does not exist")
    return path


def show(rows, header, digits=".2f"):
    print(tabulate(rows, header, "github", floatfmt=digits), end="\n\n", flush=True)


@dataclass(frozen=True)
class Figure:
    """A number, perhaps with a target. Where it is a ratio of times, `ours` and `other` are their seconds."""

    title: str
    value: float
    low: float = 0
    high: float = inf
    ours: float | None = None
    other: float | None = None

    @property
    def met(self):
        return self.low <= self.value <= self.high

    @property
    def target(self):
        bounds = [f"at least {self.low:.3g}"] if self.low else []
        bounds += [f"at most {self.high:.3g}"] if self.high < inf else []
        return f"{', '.join(bounds)}: {'met' if self.met else 'MISSED'}" if bounds else ""


def show_figures(*figures):
    """Gives whether all meet their targets."""
    rows = [[one.title, one.ours, one.other, one.value, one.target] for one in figures]
    show(rows, ["Figure", "Ours, s", "Other, s", "Value", "Target"], ".3f")
    return all(one.met for one in figures)


@dataclass(frozen=True)
class Finished:
    exit_code: int
    stdout: str
    stderr: str
    seconds: float


def run(*words, folder=None, exit_codes=(0,), env=None):
    """Runs and times a whole command. Any other exit code ends the script, with the command's output."""
    start = perf_counter()
    done = subprocess.run([str(word) for word in words], cwd=folder, env=env, capture_output=True, text=True)
    seconds = perf_counter() - start
    if done.returncode not in exit_codes:
        sys.exit(f"{' '.join(done.args)} exited with {done.returncode}:\n{done.stdout}{done.stderr}")
    return Finished(done.returncode, done.stdout, done.stderr, seconds)


def clfbench(*words, python=THIS_PYTHON, **how):
    # By its script, since `python -m suite` would take the current folder's package for the install's.
    return run(python.with_name("clfbench"), *words, **how)


def asv(*words, **how):
    return run(THIS_PYTHON, "-m", "asv", *words, **how)


def seconds_of(call, *arguments, clock=perf_counter):
    start = clock()
    call(*arguments)
    return clock() - start


def in_turns(rounds, *calls):
    """Each call's results. Taking turns spreads the machine's drift over all of them."""
    return list(zip(*([call() for call in calls] for _ in range(rounds)), strict=True))


def in_new_process(function, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def install_peer(folder, requirement):
    """The interpreter of a new environment that has the peer, and our versions of the libraries."""
    uv, python, pins = find_uv_bin(), folder / "bin" / "python", ROOT / "requirements.lock"
    run(uv, "venv", "--python", THIS_PYTHON, folder)
    run(uv, "pip", "install", "--compile-bytecode", "--python", python, "--constraint", pins, requirement)
    return python


@contextmanager
def machine(busy):
    """With `busy`, a spinning process on every core."""
    cores = os.sched_getaffinity(0) if busy else []
    code = "import os\nos.sched_setaffinity(0, [{}])\nwhile os.getppid() == {}: sum(range(10**5))"
    spinners = [subprocess.Popen([sys.executable, "-c", code.format(core, os.getpid())]) for core in cores]
    try:
        yield
    finally:
        for spinner in spinners:
            spinner.kill()
            spinner.wait()


def git(folder, *words):
    author = ["-c", "user.name=trial", "-c", "user.email=trial@example.invalid"]
    return run("git", *author, *words, folder=folder).stdout.strip()


def commit(folder, subject="Trial"):
    git(folder, "add", ".")
    git(folder, "commit", "-q", "--allow-empty", "-m", subject)
    return git(folder, "rev-parse", "HEAD")


@contextmanager
def repository(files):
    """A scratch repository whose branch main holds these texts, by file name."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        git(folder, "init", "-q", "-b", "main")
        for name, text in {".gitignore": "__pycache__\n.benchmarks\n", **files}.items():
            (folder / name).write_text(text)
        commit(folder)
        yield folder
