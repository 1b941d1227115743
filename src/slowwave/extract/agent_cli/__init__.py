"""Agent CLIs that a person is signed in to, as the LiteLLM providers `claude-code` and `codex`.

A CLI reads untrusted text under that person's login, so each is run with no tools, hooks or saved transcript.
"""

import json
import shutil
from functools import cache
from typing import Any

from slowwave.extract import provider
from slowwave.extract.agent_cli import claude_code, codex
from slowwave.records.extraction import ModelSettings
from slowwave.runtime.home import login_name

_CLIS = {"claude-code": claude_code, "codex": codex}


def installed() -> list[str]:
    """Return the model names of the CLIs that are on PATH. It runs none of them."""
    return [name for name, cli in _CLIS.items() if shutil.which(cli.PROGRAM)]


def sole_user(model: ModelSettings) -> str | None:
    """Return the login name if the extractor or the checker is a CLI, which may read no one else's sessions."""
    return (
        login_name()
        if provider.is_agent_cli(model.name) or provider.is_agent_cli(model.checking.name)
        else None
    )


@cache
def register() -> None:
    """Add the CLIs to LiteLLM's providers."""
    from litellm.llms.custom_llm import CustomLLM

    litellm = provider.library()

    class Handler(CustomLLM):
        def __init__(self, name: str) -> None:
            self._cli = _CLIS[name]

        def completion(self, *_: Any, **call: Any) -> Any:
            """Ask the CLI. It is never given `api_base`, because it would send the person's login there."""
            prompt, text = (message["content"] for message in call["messages"])
            if schema := call["optional_params"].get("response_format", {}).get("json_schema"):
                prompt += f"\n\nReply with one JSON object of this schema: {json.dumps(schema['schema'])}"
            reply = self._cli.ask(call["model"], prompt, text, call["timeout"])
            return litellm.ModelResponse(
                choices=[{"message": {"content": reply.text}}],
                usage={"prompt_tokens": reply.prompt_tokens, "completion_tokens": reply.completion_tokens},
            )

    litellm.custom_provider_map.extend({"provider": name, "custom_handler": Handler(name)} for name in _CLIS)
