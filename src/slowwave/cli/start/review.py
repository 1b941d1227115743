"""The review queue on the command line."""

import sys
from collections.abc import Iterator
from itertools import islice
from typing import Literal, Unpack

from cyclopts import App

from slowwave.cli.options import Common, Count, Where
from slowwave.cli.output import (
    at_terminal,
    kind_of,
    matching,
    read_key,
    say,
    scope_of,
    show_memory,
    table,
    warn,
)
from slowwave.cli.start.proposal import relation_of, show_proposal, support_of
from slowwave.client import Client, Json
from slowwave.client.api import Decision, DecisionFields, given
from slowwave.errors import Conflict, Denied, Invalid, NotFound, Usage
from slowwave.records.enums import Level, Sensitivity, Status, Tier
from slowwave.runtime.launch import ensure_server
from slowwave.text.plural import plural

app = App(name="review", version_flags=[])

_FOR_ONE = "--text, --name, --replaces ID and --version are for one proposal. For several, write ID@VERSION."


_KEYS = "[a]pprove  [n]ext version of the first rival  [e]dit and approve  [r]eject  [d]efer  [s]kip  [q]uit"


@app.default
def go_through(*, common: Common = Common()) -> None:
    """On a terminal, decide the proposals one by one, with one key each. Elsewhere, list them."""
    if common.json or not (at_terminal() and sys.stdout.isatty()):
        return list_proposals(common=common)
    client = common.client
    groups = client.proposal_groups(Status.PENDING, customers=False, search=None, rivals=False)
    ids = [entry["memory"]["id"] for group in groups for entry in group]
    for number, id in enumerate(ids, 1):
        try:
            detail = client.proposal(id)
            if detail["memory"]["status"] == Status.PENDING:  # An earlier decision may have closed it.
                say("", f"--- {number} of {len(ids)}")
                show_proposal(detail | {"excerpts": detail["excerpts"][:3]})
                if not _ask_and_decide(client, detail["memory"], detail["rivals"]):
                    break
        except (Conflict, Denied, Invalid, NotFound) as error:
            warn(f"Error: {error}")
    return say(f"{plural(client.count_proposals(None)['waiting'], 'proposal')} left to review.")


def _ask_and_decide(client: Client, proposal: Json, rivals: list[Json]) -> bool:
    """Decide a proposal as the person says. Return False if they quit."""
    say("", _KEYS)
    while (key := read_key()) not in (*"anerdsq", "", "\x04"):
        say(_KEYS)
    say("")
    seen = {"id": proposal["id"], "version": proposal["version"]}
    if key == "a":
        show_memory(client.approve(**seen))
    elif key == "n":
        if not (earlier := [rival["id"] for rival in rivals if rival["replaceable"]]):
            raise Invalid("Nothing in its scope is like it, so it is skipped.")
        show_memory(client.approve(**seen, replaces=earlier[0]))
    elif key == "e" and (text := input("New text, or nothing to skip: ").strip()):
        show_memory(client.approve(**seen, text=text))
    elif key in ("r", "d"):
        action: Decision = "reject" if key == "r" else "defer"
        answer = client.decide(action, [seen], reason="Decided with one key.")
        say(*answer["refused"].values())
        _show_all(answer)
    return key in [*"aerds"]


@app.command(name="list")
def list_proposals(
    *,
    status: Literal[
        Status.PENDING, Status.DEFERRED, Status.REJECTED, Status.TENTATIVE, "decided"
    ] = Status.PENDING,
    customers: bool = False,
    search: str | None = None,
    limit: Count | None = None,
    common: Common = Common(),
) -> None:
    """List proposals, similar ones together and the best supported first.

    Parameters
    ----------
    status
        `decided` lists the latest decisions of every kind, which `reopen` takes back.
    customers
        The proposals of customers, in place of the staff's.
    search
        Words that the text must hold.
    """
    entries = (
        entry["memory"]
        | {"backing": entry["backing"], "rivals": entry["rivals"], "group": group[0]["memory"]["id"]}
        for group in common.client.proposal_groups(status, customers=customers, search=search)
        for entry in group
    )
    proposals = list(islice(entries, limit))
    empty = f"No proposal is {status}{matching(search=search)}."
    common.report({"proposals": proposals}, lambda _: table(_rows(proposals), empty))
    if not proposals:
        common.name_tenants()


def _rows(proposals: list[Json]) -> Iterator[tuple[str, ...]]:
    for each in proposals:
        text = each["text"] if each["group"] == each["id"] else f"↳ {each['text']}"
        has_reason = each["status"] == Status.PENDING and each["held"] != each["kind"]
        yield (
            each["id"],
            each["held"] if has_reason else each["status"],
            kind_of(each),
            support_of(each["backing"]),
            scope_of(each["scope"]),
            "".join(f"[{relation_of(rival)} {rival['id']}] " for rival in each["rivals"][:2]) + text,
        )


@app.command
def show(id: str, /, *, common: Common = Common()) -> None:
    """Show a proposal with its evidence in the surrounding turns, its diff, and what already covers it."""
    common.report(common.client.proposal(id.partition("@")[0]), show_proposal)


@app.command
def approve(
    *ids: str,
    text: str | None = None,
    scope: Level | None = None,
    where: Where = Where(),
    name: str | None = None,
    replaces: str | None = None,
    new_team: bool | None = None,
    tier: Tier | None = None,
    sensitivity: Sensitivity | None = None,
    version: int | None = None,
    common: Common = Common(),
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
        The id of the memory of which it is the next version, or an empty string to keep all that it may contradict.
    new_team
        Accept a team that no session, memory or grant names yet.
    version
        The version that you saw. The decision is refused if there is a newer one.
    """
    terms: DecisionFields = {"place": _place(scope, where), "new_team": new_team, "replaces": replaces}
    terms["tier"], terms["sensitivity"] = tier, sensitivity
    if (text, name) == (None, None) and not replaces:
        return _decide("approve", ids, version, common, **terms)
    if len(ids) > 1:
        raise Usage(_FOR_ONE)
    [seen] = _versioned(ids, version)
    memory = common.client.approve(seen["id"], version=seen.get("version"), text=text, name=name, **terms)
    return common.report({"memories": [memory], "refused": {}}, _show_all)


@app.command
def move(
    id: str,
    /,
    *,
    scope: Level,
    where: Where = Where(),
    replaces: str | None = None,
    new_team: bool | None = None,
    common: Common = Common(),
) -> None:
    """Give an approved memory another scope. The options are those of `approve`."""
    memory = common.client.move(id, place=_place(scope, where), replaces=replaces, new_team=new_team)
    common.report(memory, show_memory)


def _place(scope: Level | None, where: Where) -> Json | None:
    values = where.fields()
    if values and not scope:
        raise Usage(f"--{next(iter(values))} needs --scope.")
    return {**values, "scope": scope} if scope else None


@app.command
def reject(*ids: str, reason: str, version: int | None = None, common: Common = Common()) -> None:
    """Turn proposals down. They do not return to the queue."""
    _decide("reject", ids, version, common, reason=reason)


@app.command
def defer(*ids: str, version: int | None = None, common: Common = Common()) -> None:
    """Put proposals aside for later."""
    _decide("defer", ids, version, common)


@app.command
def reopen(*ids: str, version: int | None = None, common: Common = Common()) -> None:
    """Return proposals to the queue. That takes back an approval too, and puts back what it replaced."""
    _decide("reopen", ids, version, common)


@app.command(name="open")
def open_pages(*, common: Common = Common()) -> None:
    """Print a link that signs you in to the review pages, once."""
    client = common.client
    link = client.sign_in_link()
    local = ensure_server(client.home) if client.home else None
    base = local.url if local else str(client.url).rstrip("/")
    url = link["url"] if link["url"] and not (local and local.background) else base + link["path"]
    common.report({"url": url, "seconds": link["seconds"]}, lambda _: say(url))
    warn(f"Open it in a browser. It works once, within {link['seconds'] // 60} minutes.")


def _decide(
    action: Decision,
    ids: tuple[str, ...],
    version: int | None,
    common: Common,
    **fields: Unpack[DecisionFields],
) -> None:
    proposals = _versioned(ids, version)
    answer: Json = {"memories": [], "refused": {}}
    for start in range(0, len(proposals), 1000):
        part = common.client.decide(action, proposals[start : start + 1000], **fields)
        answer["memories"] += part["memories"]
        answer["refused"] |= part["refused"]
    for id, why in answer["refused"].items():
        warn(f"Error: {id}: {why}")
    common.report(answer, _show_all)
    if answer["refused"]:
        sys.exit(1)


def _versioned(arguments: tuple[str, ...], version: int | None) -> list[Json]:
    """Read each ID or ID@VERSION as an id with the version that the reviewer saw."""
    if not arguments:
        raise Usage("Name a proposal. `slowwave review list` shows their ids.")
    if len(arguments) > 1 and version is not None:
        raise Usage(_FOR_ONE)
    proposals = []
    for argument in dict.fromkeys(arguments):
        id, _, own = argument.partition("@")
        if own and not own.isdecimal():
            raise Usage(f"{argument!r} is no ID@VERSION, such as 3f2a9c01d4e7@2.")
        proposals.append(given(id=id, version=int(own) if own else version))
    return proposals


def _show_all(answer: Json) -> None:
    for memory in answer["memories"]:
        show_memory(memory)
