import gc
import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# Tests run side by side, and idle BLAS threads would spin on the cores that the others need.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

pytest_plugins = ["tests.fakes.fixtures"]

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=60, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
PROVIDERS = ("OPENAI", "ANTHROPIC", "GEMINI", "GOOGLE", "OPENROUTER", "AZURE_OPENAI", "OLLAMA")
LONGEST = ("test_full_size.py", "test_faults.py")


def pytest_xdist_auto_num_workers():
    """One more than the cores, to fill the time in which a test waits for the disk or the browser."""
    return (os.cpu_count() or 1) + 1


def pytest_collection_modifyitems(items):
    """The longest files go first, or one core would finish them alone."""
    items.sort(key=lambda item: item.path.name not in LONGEST)


def pytest_collection_finish():
    """Keeps the garbage collector from walking every imported library again and again."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("the reference data is not in ../shared/data")
    return SHARED_DATA


@pytest.fixture(scope="session")
def _homes(tmp_path_factory):
    return tmp_path_factory.mktemp("homes")


@pytest.fixture(autouse=True)
def _isolated(monkeypatch, _homes):
    """No test sees the developer's keys, addresses or stored audits."""
    for provider in PROVIDERS:
        for suffix in ("API_KEY", "AUTH_TOKEN", "BASE_URL", "ENDPOINT", "HOST"):
            monkeypatch.delenv(f"{provider}_{suffix}", raising=False)
    monkeypatch.setenv("MINDGAUGE_HOME", tempfile.mkdtemp(dir=_homes))


@pytest.fixture(autouse=True)
def _short_waits(monkeypatch):
    from tests.command import SHORT_WAIT

    monkeypatch.setattr("mindgauge.models.endpoint.FIRST_WAIT", SHORT_WAIT)


@pytest.fixture(scope="module")
def browser():
    from tests.chromium import chromium

    with chromium() as started:
        yield started
