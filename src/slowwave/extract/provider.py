"""Loads LiteLLM on first use, and classifies its errors. Their text may quote a prompt or key, so it stops here."""

import json
import os
import re
import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from email.utils import mktime_tz, parsedate_tz
from functools import cache
from types import ModuleType
from typing import Any

from slowwave.errors import ModelUnusable
from slowwave.records.extraction import ModelSettings, Price
from slowwave.records.spending import TokenPrice

AGENT_CLIS = {"claude-code": "sonnet", "codex": "gpt-6.2-sol"}
"""The providers that run an agent CLI, each with its default model."""
LONGEST_WAIT = 120
"""Seconds. When a provider asks for more, the call fails and a later run tries again."""

_OPENING = 400
"""How much of an error's message is read. Further on it may echo the prompt."""
_NO_CREDIT_CODES = {"insufficient_quota", "billing_hard_limit_reached", "enforced_spend_limit_reached"}
_WRONG_KEY_CODES = {"invalid_api_key", "expired_api_key", "authentication_error", "API_KEY_INVALID"}
_NO_MODEL_CODES = {"model_not_found", "model_decommissioned", "invalid_model"}

# For the errors that LiteLLM raises itself, and those to which a provider gives no code of their own.
_NO_KEY = re.compile(r"missing credentials|missing \w+ api key|locate credentials|credentials were not", re.I)
_WRONG_KEY = re.compile(r"api key not valid|(?:invalid|incorrect)[ _](?:x-)?api[ _-]key", re.I)
_NO_CREDIT = re.compile(r"credit balance is too low|reached your specified (?:workspace )?API usage", re.I)
_NO_MODEL = re.compile(
    r"invalid model|unknown model|not a valid model|model \S+ (?:does not exist|not found)", re.I
)
_TOO_LONG = re.compile(
    r"context[ _](?:length|window|size)|too many tokens|(?:prompt|input) is too long", re.I
)


class Failure(Exception):
    """A call that brought no usable reply. The message is ours, and safe to store."""


class Transient(Failure):
    """The same call may succeed after a pause."""

    def __init__(self, cause: str, retry_after: float | None = None) -> None:
        super().__init__(cause)
        self.retry_after = retry_after


class TimedOut(Transient):
    """No reply came in time. The provider may still charge for it."""

    def __init__(self) -> None:
        super().__init__("the call timed out")


class Outage(Transient):
    """The provider is rate-limited or down, and did no work."""


class ConnectionFailed(Outage):
    """The connection to the provider failed."""

    def __init__(self, cause: str, sent: bool = True) -> None:
        super().__init__(cause)
        self.sent = sent
        """False when no connection was made, so that the provider cannot have seen the request."""


class BadReply(Failure):
    """The reply was refused, blank or malformed. The text may be the cause, so a part of it may succeed."""


class TooLong(BadReply):
    """The prompt or the reply does not fit."""


class Rejected(Failure):
    """The provider rejected the request, perhaps for one of its parameters."""

    def __init__(self, status: int, parameter: str | None, sent: bool) -> None:
        super().__init__(f"the provider rejected the request (HTTP {status})")
        self.parameter = parameter
        self.sent = sent
        """False when LiteLLM knew that the provider would reject it."""


class Unusable(Exception):
    """Why no call to a model can succeed. `explained` adds the model's name."""


@cache
def library() -> ModuleType:
    """Import LiteLLM, which takes seconds."""
    import litellm

    litellm.suppress_debug_info = True
    litellm.disable_hf_tokenizer_download = True
    return litellm


def is_agent_cli(model: str | None) -> bool:
    """Return whether calls to this model go through an agent CLI, under a person's own login."""
    return (model or "").partition("/")[0] in AGENT_CLIS


def full_name(model: str) -> str:
    """Return the name under which LiteLLM is asked for a model."""
    prefix, _, name = model.partition("/")
    if prefix in AGENT_CLIS:
        return f"{prefix}/{name or AGENT_CLIS[prefix]}"
    if prefix == "ollama":  # LiteLLM's `ollama/` reports a reply that was cut off as complete.
        return f"ollama_chat/{name}"
    return model


def facts(model: str) -> dict[str, Any]:
    """Return the model's entry in LiteLLM's table. An agent CLI has none, since a plan has no token prices."""
    if is_agent_cli(model):
        return {}
    table = library().model_cost
    return table.get(model) or table.get(model.partition("/")[2]) or {}


def api_key(settings: ModelSettings) -> str | None:
    """Return the key in the model's own variable. With None, LiteLLM reads the provider's usual one."""
    if settings.api_key_env is None or is_agent_cli(settings.name):
        return None
    if not settings.api_key_env:
        return "none"  # LiteLLM would send the usual key in place of an empty one.
    if key := os.environ.get(settings.api_key_env, "").strip():
        return key
    raise ModelUnusable(
        f"Cannot use the model {settings.name}: its key's variable {settings.api_key_env} is not set."
    )


def require_prices(settings: ModelSettings, prices: Mapping[str, Price]) -> None:
    """Refuse a limit in money for a model or checker whose price is not known."""
    if unpriced := next((name for name in settings.names if price(name, prices) is None), None):
        raise ModelUnusable(
            f"The price of {unpriced} is not known, so max_cost cannot be enforced. Add it to [prices] in "
            f'slowwave.toml, as "{unpriced}" = {{ input = 0.4, output = 1.6 }} in US dollars for a million '
            "tokens, or limit max_tokens in place of max_cost."
        )


def price(model: str, prices: Mapping[str, Price]) -> TokenPrice:
    """Return the model's price: the configured one, or else LiteLLM's."""
    if own := prices.get(model):
        return own.input / 1e6, own.output / 1e6
    entry = facts(model)
    if entry.get("input_cost_per_token") is None:
        return None
    return entry["input_cost_per_token"], entry.get("output_cost_per_token") or 0.0


@contextmanager
def explained(model: str, own_parameters: Collection[str] = ()) -> Iterator[None]:
    """Turn LiteLLM's errors into a `Failure`, or into `ModelUnusable` when no call can succeed."""
    from openai import OpenAIError  # The base of every error that LiteLLM raises.

    try:
        yield
    except (OpenAIError, Unusable) as error:
        problem = _classify(error, own_parameters)
        if isinstance(problem, Unusable):
            raise ModelUnusable(f"Cannot use the model {model}: {problem}.") from None
        raise problem from None


def pause(failure: Failure, attempt: int) -> float:
    """Return the seconds to wait before the next try."""
    if not isinstance(failure, Transient):
        return 0
    return min(0.5 * 2.0**attempt, 30) if failure.retry_after is None else failure.retry_after


def _classify(error: Exception, own_parameters: Collection[str]) -> Failure | Unusable:
    chain: list[BaseException] = [error]
    while (cause := chain[-1].__cause__ or chain[-1].__context__) and cause not in chain:
        chain.append(cause)
        if isinstance(cause, Failure | Unusable):  # An agent CLI's, which LiteLLM has wrapped.
            return cause
    if isinstance(error, Unusable):
        return error
    status, message, body = getattr(error, "status_code", None) or 500, str(error)[:_OPENING], _body(chain)
    if "flagged_input" in body or isinstance(error, library().ContentPolicyViolationError):
        return BadReply("the provider's content filter refused the text")
    if reason := _unusable(status, message, body):
        return Unusable(reason)
    failure = _failure(status, message, body, chain)
    if isinstance(failure, Rejected):
        for name in own_parameters:
            if name in body["param"] or (not failure.sent and repr(name) in message):
                return Unusable(f"it does not take {name} as model.parameters has it")
    return failure


def _body(chain: list[BaseException]) -> dict[str, set[str]]:
    """Return the strings in the provider's error body by key, at any depth. LiteLLM's own error may lack it."""
    strings: dict[str, set[str]] = defaultdict(set)

    def collect(fields: dict[str, Any]) -> None:
        for key, value in fields.items():
            if isinstance(value, str):
                strings[key].add(value)

    for error in chain:
        with suppress(AttributeError, ValueError, RuntimeError):  # No response, no JSON, or an unread stream.
            json.loads(error.response.text, object_hook=collect)  # type: ignore[attr-defined]
    return strings


def _unusable(status: int, message: str, body: dict[str, set[str]]) -> str | None:
    """Return the cause, if the error is about the account or the model and not about this request."""
    codes = body["code"] | body["type"] | body["reason"] | body["error_code"]
    if "LLM Provider NOT provided" in message:
        return "the model name has no known provider; write it as provider/model, such as openai/NAME"
    if _NO_KEY.search(message):
        return "its credentials are missing; set the provider's API key variable, such as OPENAI_API_KEY"
    if "'ascii' codec can't encode" in message:
        return "the API key holds a character that no key can hold"
    if "No module named" in message:
        return (
            "its provider needs a Python package that is not installed; see LiteLLM's page on that provider"
        )
    if status == 401 or codes & _WRONG_KEY_CODES or _WRONG_KEY.search(message):
        return f"authentication failed (HTTP {status}); check the API key"
    if status == 402 or codes & _NO_CREDIT_CODES or _NO_CREDIT.search(message):
        return f"the account has no credit left, or has reached its spending limit (HTTP {status})"
    if status == 403:
        return "the API key is not allowed to use it (HTTP 403)"
    if status in (404, 410) or codes & _NO_MODEL_CODES or _NO_MODEL.search(message):
        return f"the provider knows no such model, or has retired it (HTTP {status}); check its name and the API base"
    return None


def _failure(status: int, message: str, body: dict[str, set[str]], chain: list[BaseException]) -> Failure:
    import httpx

    error = chain[0]
    if status == 429:
        return Outage("the provider's rate limit was reached (HTTP 429)", _retry_after(error, body))
    if status == 413 or isinstance(error, library().ContextWindowExceededError) or _TOO_LONG.search(message):
        return TooLong("the text does not fit the model's context window")
    if status == 408:
        return TimedOut()
    if isinstance(error, library().APIConnectionError) or re.search("Connection (?:error|refused)", message):
        sent = not any(isinstance(cause, httpx.ConnectError) for cause in chain)
        return ConnectionFailed(
            "the connection to the provider failed; check the API base and the network", sent
        )
    if (status >= 500 or status == 409) and not re.search("response_format|json_schema", message):
        return Outage(f"the provider had an error (HTTP {status})", _retry_after(error, body))
    parameter = next((name for name in ("temperature", "max_tokens") if name in message), None)
    return Rejected(status, parameter, sent=not isinstance(error, library().UnsupportedParamsError))


def _retry_after(error: BaseException, body: dict[str, set[str]]) -> float | None:
    """Return the wait that the provider asks for: seconds or a date in a header, or Google's "17s" in the body."""
    header = (getattr(error, "litellm_response_headers", None) or {}).get("retry-after", "")
    for wait in (header, *body["retryDelay"]):
        if match := re.fullmatch(r"(\d+(?:\.\d+)?)s?", wait):
            return float(match[1])
    date = parsedate_tz(header)
    return max(0, mktime_tz(date) - time.time()) if date else None
