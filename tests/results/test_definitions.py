import sys

import pytest

from suite.results import custom_metric

SOURCE = """
import numpy as np
import prices

COSTS = {("a", "b"): 5}
UNUSED = 1

def weight(n):
    return 1 if n < 2 else weight(n - 1)

def cost(y_true, y_pred, scale=3):
    return scale * prices.RATE * np.mean([weight(2) * COSTS.get(pair, 0) for pair in zip(y_true, y_pred)])
"""


@pytest.mark.parametrize(
    ("old", "new", "changes"),
    [
        ("UNUSED = 1", "\n\nUNUSED = 2", False),
        (": 5}", ": 6}", True),
        ("return 1", "return 2", True),
        ("scale=3", "scale=4", True),
        ("RATE = 7", "RATE = 8", True),
    ],
)
def test_the_digest_follows_what_the_function_computes(tmp_path, old, new, changes):
    digests = []
    for name, replacement in {"here": old, "elsewhere": new}.items():
        (folder := tmp_path / name).mkdir()
        (folder / "costs.py").write_text(SOURCE.replace(old, replacement))
        (folder / "prices.py").write_text("RATE = 7".replace(old, replacement))
        digests.append(
            custom_metric.defined("cost", custom_metric.MetricSpec(function="costs:cost"), str(folder)).digest
        )
    assert (digests[0] != digests[1]) == changes
    assert not {"costs", "prices"} & sys.modules.keys()
