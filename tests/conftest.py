from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from slowwave.runtime.home import Home
from slowwave.runtime.launch import stop_server

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")

LONGEST = {"flows", "faults", "scenarios", "review_ui"}


def pytest_collection_modifyitems(items):
    """Start the longest files first, so that the workers finish together."""
    items.sort(key=lambda item: item.path.parent.name not in LONGEST)


@pytest.fixture(scope="session")
def shared_data():
    """Public traces and benchmark data, which are kept beside the checkout."""
    path = Path(__file__).parents[2] / "shared" / "data"
    if not path.is_dir():
        pytest.skip("../shared/data is absent")
    return path


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """Every test has a data directory of its own, and any background server of it is stopped afterwards."""
    home = Home(tmp_path_factory.mktemp("home", numbered=True) / "data")
    monkeypatch.setenv("SLOWWAVE_HOME", str(home.path))
    for name in ("SLOWWAVE_URL", "SLOWWAVE_KEY", "PREFECT_API_URL"):
        monkeypatch.delenv(name, raising=False)
    yield home
    stop_server(home)


@pytest.fixture
def world(home, tmp_path):
    """A server in this process. Commands and clients of this test find it."""
    from slowwave.server.process import serving
    from tests.world import World

    with serving(home, consolidate=lambda: None) as server:
        world = World(server, tmp_path)
        yield world
        for client in world.clients:
            client.close()


@pytest.fixture
def model():
    from tests.scripted_model import ScriptedModel

    with ScriptedModel() as model:
        yield model
