"""What the reader refuses. tests/tracking reads a real run's file."""

import pytest

from suite.results import pytest_benchmark
from suite.worker.errors import InputError


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "cannot be read"),
        ("7", "cannot be read"),
        ('{"benchmarks": [], "machine_info": {}}', "not saved by"),
        ('{"clfbench": {"format": 99}}', "Upgrade"),
        ('{"clfbench": {"format": 1}}', "cannot be read"),
    ],
)
def test_other_files_are_refused(tmp_path, text, cause):
    (tmp_path / "saved.json").write_text(text)
    with pytest.raises(InputError, match=cause):
        pytest_benchmark.read(tmp_path / "saved.json")


def test_a_missing_file_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"absent\.json"):
        pytest_benchmark.read(tmp_path / "absent.json")
