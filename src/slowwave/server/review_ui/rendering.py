"""The templates, which escape every value, and the words that they share."""

import json
import re
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.responses import HTMLResponse

from slowwave.records.memory import Kind, Sensitivity, Tier
from slowwave.records.reasons import BEARINGS, EXPLANATIONS
from slowwave.records.scope import Level
from slowwave.server.review_ui import ROOT
from slowwave.text.plural import plural

_UNSEEN = re.compile(
    r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2060-\u2069\U000e0000-\U000e007f]"
)


def visible(value: Any) -> Any:
    """Replace characters that hide or reorder text with a mark, so that a reviewer sees what is approved."""
    return "" if value is None else _UNSEEN.sub("\ufffd", value) if type(value) is str else value


_templates = Environment(
    loader=PackageLoader("slowwave.server.review_ui"),
    autoescape=True,
    undefined=StrictUndefined,
    finalize=visible,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.filters.update(plural=plural, number="{:,}".format, from_json=json.loads, zip=zip)
_templates.globals.update(
    root=ROOT,
    reasons=EXPLANATIONS,
    bearings=BEARINGS,
    kinds=Kind,
    levels=Level,
    sensitivities=Sensitivity,
    tiers=Tier,
)


def compile_templates() -> None:
    """Compile every template now, so that the first visit need not wait."""
    for name in _templates.list_templates():
        _templates.get_template(name)


def render(template: str, status: int = 200, /, **values: Any) -> HTMLResponse:
    return HTMLResponse(_templates.get_template(f"{template}.html").render(values), status)
