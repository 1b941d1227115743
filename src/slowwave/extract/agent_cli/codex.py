"""One question to Codex, through `codex exec`."""

import json
import re
from functools import cache
from tempfile import NamedTemporaryFile
from typing import Any

from slowwave.extract.agent_cli import process
from slowwave.extract.agent_cli.process import CliReply
from slowwave.extract.provider import BadReply, ConnectionFailed, Failure, Outage, TooLong, Unusable

PROGRAM = "codex"
TESTED_VERSION = "0.177.4"

_OPTIONS = [
    "exec",
    "--json",
    "--ephemeral",
    "--ignore-user-config",
    "--ignore-rules",
    "--strict-config",  # A setting that this version does not know is an error.
    "--skip-git-repo-check",
    "--sandbox=read-only",
    "--config=agents.enabled=false",
    "--config=analytics.enabled=false",
    "--config=include_environment_context=false",
    "--config=include_permissions_instructions=false",
    "--config=project_doc_max_bytes=0",
    "--config=skills.bundled.enabled=false",
    "--config=skills.include_instructions=false",
    "--config=tools.experimental_request_user_input.enabled=false",
    '--config=web_search="disabled"',
]
_KEPT_FEATURES = {"respect_system_proxy", "secret_auth_storage", "system_proxy_fallback"}
"""These find the login and the network."""
_WIDE_DOLLAR = "\N{FULLWIDTH DOLLAR SIGN}"
"""Stands in for `$` in the text, where `$name` would load that skill's file. No setting turns this off."""


def ask(model: str, prompt: str, text: str, timeout: float) -> CliReply:
    """Return the model's reply, or raise a `Failure` or `Unusable`."""
    with NamedTemporaryFile(buffering=0) as file:
        file.write(json.dumps(_catalog(model, prompt)).encode())
        catalog = f"--config=model_catalog_json={json.dumps(file.name, ensure_ascii=False)}"
        command = [PROGRAM, *_OPTIONS, *_features_off(), catalog, f"--model={model}", "-"]
        events = process.events(process.run(command, text.replace("$", _WIDE_DOLLAR), timeout, {}))
    items = {event["item"]["type"]: event["item"] for event in events if "item" in event}
    if items.keys() - {"agent_message", "reasoning", "error"}:
        raise Unusable(process.HAS_TOOLS)
    last = {event["type"]: event for event in events}
    if failed := last.get("turn.failed"):
        raise _failure(failed["error"]["message"])
    if "turn.completed" not in last:
        raise process.unsupported(PROGRAM, TESTED_VERSION)
    usage = last["turn.completed"].get("usage", {})
    reply = re.sub(rf"{_WIDE_DOLLAR}|\\u[fF]{{2}}04", "$", items.get("agent_message", {}).get("text", ""))
    return CliReply(reply, usage.get("input_tokens", 0), usage.get("output_tokens", 0))


def _catalog(model: str, prompt: str) -> dict[str, Any]:
    """Describe the model as one with no tools. Codex's own catalog adds some that no option removes."""
    entry = {
        "slug": model,
        "display_name": model,
        "base_instructions": prompt,
        "shell_type": "disabled",
        "experimental_supported_tools": [],
        "supported_reasoning_levels": [],
        "support_verbosity": False,
        "supported_in_api": True,
        "truncation_policy": {"mode": "tokens", "limit": 10_000},
        "visibility": "list",
        "priority": 1,
    }
    return {"models": [entry]}


@cache
def _features_off() -> list[str]:
    """Return options that disable each feature that this version lists, so that a new one is off too."""
    rows = [line.split() for line in process.run([PROGRAM, "features", "list"], "", 60, {}).splitlines()]
    features = {row[0] for row in rows if row[-1:] in (["true"], ["false"]) and row[1] != "removed"}
    if not {"hooks", "shell_tool"} <= features:
        raise process.unsupported(PROGRAM, TESTED_VERSION)
    return [f"--disable={feature}" for feature in sorted(features - _KEPT_FEATURES)]


def _failure(message: str) -> Failure | Unusable:
    """Classify an error. Codex reports only a sentence, or the body of a request that was rejected."""
    opening = message[:200].lower()
    status = int(match[1]) if (match := re.search(r"status:? (\d{3})", opening)) else None
    if status in (401, 403) or re.search("sign in again|could not be refreshed", opening):
        return Unusable("Codex is not signed in, or its login was refused; run `codex login`")
    if re.search("usage limit|quota exceeded|out of credits|spend cap|upgrade to plus", opening):
        return Unusable(process.PLAN_LIMIT)
    if status == 404 or re.search("model (?:is not supported|requires a newer)|model_not_found", opening):
        return Unusable(process.NO_MODEL)
    if re.search("context window|max_output_tokens", opening):
        return TooLong("the text or the reply does not fit the model's limits")
    if opening.startswith("{") or re.search("flagged|content_filter", opening):
        return BadReply("Codex refused the text")
    if re.search("error sending request|connection failed", opening):
        return ConnectionFailed("Codex could not reach its provider; check the network")
    return Outage("Codex's provider is busy or had an error")
