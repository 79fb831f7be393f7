import subprocess
import sys
from pathlib import Path

import pytest

from tests.deployment.journal import Expected


@pytest.mark.slow
def test_a_short_run_of_the_simulation():
    command = [sys.executable, "-m", "tests.deployment.simulation", "--kills=30", "--interrupts=50"]
    run = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    counts = dict(line.rsplit(": ", 1) for line in run.stdout.replace(",", "").splitlines())
    assert int(counts["acknowledged calls"]) > 100 and int(counts["erased tokens"]) > 0


def test_only_calls_that_were_acknowledged_in_turn_are_certain():
    expected = Expected()
    expected.apply(
        [
            *({"call": 1, "write": "zqann1x"}, {"done": 1}),
            {"call": 2, "write": "zqann2x"},  # It overlaps the erasure.
            *({"call": 3, "erase": "ann"}, {"done": 2}, {"done": 3}),
            *({"call": 4, "write": "zqann3x"}, {"done": 4}),
            *({"call": 5, "write": "zqbo1x"}, {"done": 5}),
            {"call": 6, "erase": "zqbo1x"},  # Its process is killed.
        ]
    )
    assert (expected.present, expected.erased) == ({"zqann3x"}, {"zqann1x"})
