import os
import signal

import pytest
from hypothesis import HealthCheck, settings

if "PYTEST_XDIST_WORKER" in os.environ:  # Idle threads of one worker would spin on another's core.
    os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # For the tests' own tools, such as the voice.

# A background job ignores Ctrl-C, and so would the processes that the tests start and interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile(
    "lab",
    derandomize=True,
    deadline=None,
    max_examples=50,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("lab")


def pytest_runtest_setup(item):
    if item.get_closest_marker("real_data") and not os.environ.get("LAB_DATA"):
        pytest.skip("set LAB_DATA to run the tests on real data")


@pytest.fixture(scope="session", autouse=True)
def isolated_session(tmp_path_factory):
    """No test reads the developer's keys or settings, or writes to their stores."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("OPENAI_", "OPENROUTER_", "EXTREMIS_")):
                patch.delenv(name)
        patch.setenv("LAB_HOME", str(tmp_path_factory.mktemp("home")))
        patch.setenv("MEM0_TELEMETRY", "False")
        patch.setenv("MPLBACKEND", "Agg")
        yield


@pytest.fixture(autouse=True)
def lab_home(tmp_path_factory, monkeypatch):
    """An empty LAB_HOME for each test."""
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("LAB_HOME", str(home))
    return home
