from tests.review_ui.conftest import visit  # noqa: F401
