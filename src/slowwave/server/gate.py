"""What a request passes before it reaches an operation: its key, and the limits of rate, size and nesting."""

import re
import time
from collections import Counter
from typing import Any

from pydantic_core import from_json
from starlette.requests import Request

from slowwave.client import REQUEST_ID
from slowwave.errors import Denied, Invalid, TooLarge, TooMany
from slowwave.records.access import Caller, Principal, PrincipalKind
from slowwave.service.server import Server

_LONE_SURROGATE = re.compile(rb"\\(?:\\|u[dD][89abAB]..\\u[dD][c-fC-F]..|(u[dD][89a-fA-F]..))")


class Gate:
    def __init__(self, server: Server) -> None:
        self._server = server
        self._minute = 0
        self._requests: Counter[str] = Counter()

    def admit(self, request: Request) -> Caller:
        scheme, _, secret = request.headers.get("authorization", "").partition(" ")
        tenant = request.query_params.get("tenant") or None
        if tenant and len(tenant) > 1024:
            raise Invalid("tenant: at most 1024 characters")
        caller = self._server.keyring.authenticate(
            secret.strip() if scheme.lower() == "bearer" else "", tenant
        )
        self.count(caller)
        if agent := request.query_params.get("as_agent"):
            caller = self._as_agent(caller, agent)
        if token := request.headers.get(REQUEST_ID):
            parts = caller.key, caller.tenant, request.method, request.scope["path"], token
            caller.request = self._server.ids.digest("request", *parts)
        return caller

    def _as_agent(self, caller: Caller, name: str) -> Caller:
        """Narrow an operator to what a key of this agent could do, with the agent's grants."""
        if caller.principal.kind is not PrincipalKind.OPERATOR:
            raise Denied("Only an operator can act as an agent. Any other key fixes who calls.")
        if len(name) > 1024:
            raise Invalid("as_agent: at most 1024 characters")
        agent = Principal(kind=PrincipalKind.AGENT, name=name)
        grants = self._server.keyring.grants_of(agent, caller.tenant)
        return Caller(principal=agent, tenant=caller.tenant, grants=grants, key=caller.key)

    def count(self, caller: Caller) -> None:
        """Count a request against its key's rate limit. The data directory's own token has none."""
        if (minute := int(time.monotonic() // 60)) != self._minute:
            self._minute, self._requests = minute, Counter()
        if caller.key:
            self._requests[caller.key] += 1
            if self._requests[caller.key] > (limit := self._server.config.limits.requests_per_minute):
                raise TooMany(f"This key has made its {limit} requests for this minute.")

    async def body(self, request: Request) -> bytes:
        megabytes = self._server.config.limits.body_megabytes
        size, chunks = int(request.headers.get("content-length", 0)), []
        if size <= megabytes << 20:
            size = 0
            async for chunk in request.stream():
                chunks.append(chunk)
                if (size := size + len(chunk)) > megabytes << 20:
                    break
        if size > megabytes << 20:
            raise TooLarge(f"The request is over {megabytes} MB, the setting limits.body_megabytes.")
        return b"".join(chunks)


def parse_json(body: bytes) -> Any:
    """Parse a body of up to 200 levels. Half an emoji, as a cut in JavaScript leaves it, becomes U+FFFD."""
    text = _LONE_SURROGATE.sub(lambda match: rb"\ufffd" if match[1] else match[0], body)
    try:
        return from_json(text.removeprefix(b"\xef\xbb\xbf"), allow_inf_nan=False, cache_strings="keys")
    except ValueError as error:
        raise Invalid(f"The body is not JSON of at most 200 levels: {error}.") from None
