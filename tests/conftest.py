import os

# Set before NumPy or PyTorch is imported. Tests run side by side, so more threads would only compete.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ[variable] = "1"

import pytest  # noqa: E402
from hypothesis import HealthCheck, settings  # noqa: E402

# No deadlines, because a first call may compile. `--hypothesis-profile=explore` tries new examples.
settings.register_profile(
    "repeatable", derandomize=True, database=None, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.register_profile("explore", settings.get_profile("repeatable"), derandomize=False)
settings.load_profile("repeatable")


@pytest.fixture(scope="session", autouse=True)
def _keep_out_of_the_users_data_folder(tmp_path_factory):
    os.environ["EIGHTS_DATA"] = str(tmp_path_factory.mktemp("data"))


@pytest.fixture
def model_server(monkeypatch):
    """A stand-in for a language model, with a key set and short pauses between retries."""
    from model_server import KEY, ModelServer

    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    monkeypatch.setattr("eights_agents._llm.service._FIRST_PAUSE", 0.005)
    server = ModelServer()
    yield server
    server.close()
