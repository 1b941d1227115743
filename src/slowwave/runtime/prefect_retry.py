"""Tries a request to Prefect's server again at once, when it collided with another in SQLite.

Prefect answers 503 if another write lands between a transaction's read and its write, and the runner's polls
are writes. Its clients would then wait 2, 4, 8 seconds and so on, and a posted session with them.
"""

import asyncio
import random
from contextlib import suppress

from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_TRIES = 20
_LONGEST_PAUSE_SECONDS = 0.2


def retrying(app: ASGIApp) -> ASGIApp:
    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await app(scope, receive, send)
        with suppress(ClientDisconnect):
            body = await Request(scope, receive).body()
            for left in reversed(range(_TRIES)):
                if await answered(dict(scope), body, receive, send, last=not left):
                    break
                await asyncio.sleep(random.uniform(0, _LONGEST_PAUSE_SECONDS))
        return None

    async def answered(scope: Scope, body: bytes, receive: Receive, send: Send, last: bool) -> bool:
        unread: list[Message] = [{"type": "http.request", "body": body}]
        collided = False

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        async def forward(message: Message) -> None:
            nonlocal collided
            collided |= message.get("status") == 503 and not last
            if not collided:
                await send(message)

        try:
            await app(scope, replay, forward)
        except Exception:  # Starlette raises the error once more, after its answer.
            if not collided:
                raise
        return not collided

    return serve
