"""The review queue on the command line."""

import sys
from collections.abc import Iterator
from itertools import islice
from typing import Literal

from cyclopts import App

from slowwave.cli.memories.writing import show_memory
from slowwave.cli.options import Common, Count, Level, Sensitivity, Tier, Where, given
from slowwave.cli.output import matching, say, scope_of, table, warn
from slowwave.cli.start.proposal import backing_of, show_dossier
from slowwave.client import Json, segment
from slowwave.errors import Usage
from slowwave.runtime.launch import ensure_server

app = App(name="review", version_flags=[])

_FOR_ONE = {"text", "name", "replaces"}


@app.command(name="list")
def list_proposals(
    *,
    status: Literal["pending", "deferred", "rejected", "tentative"] = "pending",
    customers: bool = False,
    search: str | None = None,
    limit: Count | None = None,
    common: Common | None = None,
) -> None:
    """List proposals, similar ones together and the best supported first.

    Parameters
    ----------
    customers
        The proposals of customers, in place of the staff's.
    search
        Words that the text must hold.
    """
    common = common or Common()
    tray = given(status=status, customers=customers, search=search)
    proposals = list(islice(_grouped(common, tray), limit))
    empty = f"No proposal is {status}{matching(search=search)}."
    common.report({"proposals": proposals}, lambda _: table(_rows(proposals), empty))
    if not proposals:
        common.name_tenants()


def _grouped(common: Common, tray: Json) -> Iterator[Json]:
    start = 0
    while start is not None:
        page = common.client.get("/proposals/groups", **tray, start=start, limit=1000)
        for group in page["groups"]:
            for entry in group:
                yield entry["memory"] | {"backing": entry["backing"], "group": group[0]["memory"]["id"]}
        start = page["next"]


def _rows(proposals: list[Json]) -> Iterator[tuple[str, ...]]:
    for each in proposals:
        text = each["text"] if each["group"] == each["id"] else f"↳ {each['text']}"
        yield each["id"], each["held"], backing_of(each["backing"]), scope_of(each["scope"]), text


@app.command
def show(id: str, /, *, common: Common | None = None) -> None:
    """Show a proposal with its evidence in the surrounding turns, its diff, and what already covers it."""
    common = common or Common()
    common.report(common.client.get(f"/proposals/{segment(id.partition('@')[0])}"), show_dossier)


@app.command
def approve(
    *ids: str,
    text: str | None = None,
    scope: Level | None = None,
    where: Where | None = None,
    name: str | None = None,
    replaces: str | None = None,
    tier: Tier | None = None,
    sensitivity: Sensitivity | None = None,
    version: int | None = None,
    common: Common | None = None,
) -> None:
    """Publish proposals.

    Parameters
    ----------
    text
        Publish this text instead.
    scope
        Publish it in another scope. A level such as `team` needs its value, as in --team billing.
    name
        The skill's name, for a procedure.
    replaces
        The id of the memory of which it is the next version, or an empty string for none.
    version
        The version that you saw. The decision is refused if there is a newer one.
    """
    values = (where or Where()).fields()
    if values and not scope:
        raise Usage(f"--{next(iter(values))} needs --scope.")
    place = values | {"scope": scope} if scope else None
    body = given(text=text, place=place, name=name, tier=tier, sensitivity=sensitivity, version=version)
    _decide("approve", ids, body | given(replaces=replaces), common or Common())


@app.command
def reject(*ids: str, reason: str, version: int | None = None, common: Common | None = None) -> None:
    """Turn proposals down. They do not return to the queue."""
    _decide("reject", ids, given(reason=reason, version=version), common or Common())


@app.command
def defer(*ids: str, version: int | None = None, common: Common | None = None) -> None:
    """Put proposals aside for later."""
    _decide("defer", ids, given(version=version), common or Common())


@app.command
def reopen(*ids: str, version: int | None = None, common: Common | None = None) -> None:
    """Return rejected or deferred proposals to the queue."""
    _decide("reopen", ids, given(version=version), common or Common())


@app.command(name="open")
def open_pages(*, common: Common | None = None) -> None:
    """Print a link that signs you in to the review pages, once."""
    common = common or Common()
    client = common.client
    link = client.post("/review/link")
    local = ensure_server(client.home) if client.home else None
    base = local.url if local else str(client.url).rstrip("/")
    url = link["url"] if link["url"] and not (local and local.background) else base + link["path"]
    common.report({"url": url, "seconds": link["seconds"]}, lambda _: say(url))
    warn(f"Open it in a browser. It works once, within {link['seconds'] // 60} minutes.")


def _decide(action: str, ids: tuple[str, ...], body: Json, common: Common) -> None:
    if not ids:
        raise Usage("Name a proposal. `slowwave review list` shows their ids.")
    if len(ids) > 1 and body.keys() & {*_FOR_ONE, "version"}:
        raise Usage(
            "--text, --name, --replaces and --version are for one proposal. For several, write ID@VERSION."
        )
    version = given(version=body.pop("version", None))
    seen = [version | _seen(id) for id in dict.fromkeys(ids)]
    if body.keys() & _FOR_ONE:
        memory = common.client.post(f"/proposals/{segment(seen[0].pop('id'))}/approve", body | seen[0])
        answer: Json = {"memories": [memory], "refused": {}}
    else:
        answer = _in_bulk(body | {"action": action}, seen, common)
    for id, why in answer["refused"].items():
        warn(f"Error: {id}: {why}")
    common.report(answer, _show_all)
    if answer["refused"]:
        sys.exit(1)


def _seen(argument: str) -> Json:
    id, _, version = argument.partition("@")
    if version and not version.isdecimal():
        raise Usage(f"{argument!r} is no ID@VERSION, such as 3f2a9c01d4e7@2.")
    return given(id=id, version=int(version) if version else None)


def _in_bulk(decision: Json, seen: list[Json], common: Common) -> Json:
    answer: Json = {"memories": [], "refused": {}}
    for start in range(0, len(seen), 1000):
        part = common.client.post("/proposals/decide", decision | {"proposals": seen[start : start + 1000]})
        answer["memories"] += part["memories"]
        answer["refused"] |= part["refused"]
    return answer


def _show_all(answer: Json) -> None:
    for memory in answer["memories"]:
        show_memory(memory)
