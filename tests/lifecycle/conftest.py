from tests.scenarios.conftest import extractor  # noqa: F401
