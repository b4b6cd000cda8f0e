import os
import subprocess
import sys

import pytest

from suite.report.document import Axis, Figure, Line, Panel
from suite.report.drawing import draw, draw_all
from suite.report.style import nth

KILLED_WHILE_DRAWING = """
import os, signal, time
from suite.report.document import Axis, Figure, Panel
from suite.report.drawing import draw_all

def kill_the_parent(axes, parent=os.getpid()):
    os.kill(parent, signal.SIGKILL)
    time.sleep(60)

draw_all([Figure("f", "", "", [Panel([], Axis(), Axis(), paint=paint)]) for paint in (kill_the_parent, None)])
"""


def test_figures_are_the_same_however_they_are_drawn():
    lines = [Line("flat", nth(0), [1, 2], [height, height]) for height in (1e-7, 0.5, 3e4)]
    figures = [Figure("f", "", "", [Panel([], Axis("日本語\x00"), Axis("", "seconds"), [line])]) for line in lines]
    assert draw_all(figures) == [draw(figure) for figure in figures]


@pytest.mark.skipif(sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2, reason="drawing is serial here")
def test_no_worker_outlives_a_killed_report():
    # The output is read to its end, which comes only when every worker has closed it.
    assert (
        subprocess.run([sys.executable, "-c", KILLED_WHILE_DRAWING], capture_output=True, timeout=40).returncode == -9
    )
