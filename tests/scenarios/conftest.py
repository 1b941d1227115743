import pytest


@pytest.fixture(params=["builtin", "model"])
def extractor(request):
    """None for the built-in extractor, or a scripted model that keeps every sentence it is shown."""
    return request.getfixturevalue("model") if request.param == "model" else None
