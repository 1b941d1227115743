"""Commands that read memory."""

from itertools import islice

from slowwave.cli.options import Common, Count, Where, metadata_of, own_user, project_of, time_of
from slowwave.cli.output import (
    day,
    kind_of,
    matching,
    minute,
    pairs_of,
    say,
    scope_of,
    source_of,
    still_corrected,
    table,
    warn,
)
from slowwave.client import Json
from slowwave.records.enums import Kind, Status
from slowwave.records.reasons import EXPLANATIONS
from slowwave.text.plural import plural

TENTATIVE = "Requests that are not yet repeated are in `slowwave review list --status tentative`."
_LISTED = 200


def recall(
    query: str = "",
    /,
    *,
    where: Where = Where(),
    as_of: str | None = None,
    since: str | None = None,
    budget: Count | None = None,
    history: bool = False,
    episodes: bool = False,
    category: str | None = None,
    metadata: list[str] | None = None,
    common: Common = Common(),
) -> None:
    """Print the context block for a query. Without --project, the current folder's project is used.

    Parameters
    ----------
    query
        What the agent is about to answer. Without it, you get the opening context.
    as_of
        What held on this date.
    since
        Only what was said from this date on, or in a span such as 7d.
    budget
        The most tokens that the block may take. Default: 1000.
    history
        Also search the person's own stored words.
    episodes
        Also search unverified episodes.
    category
        Only memories of this category, as slowwave.toml defines it.
    metadata
        Only memories with this KEY=VALUE. Give it once for each pair.
    """
    context, end, start = where.for_reading(), time_of(as_of, ahead=False), time_of(since, ahead=False)
    common.client.follow_renames(context.get("project"), context.get("user"))
    answer = common.client.recall(
        query,
        as_of=end,
        since=start,
        budget=budget,
        history=history,
        episodes=episodes,
        category=category,
        metadata=metadata_of(metadata),
        **context,
    )
    common.report(answer, _show_recall)
    if not answer["context"]:
        common.name_tenants()
    elif not common.json and not any(memory["scope"]["project"] for memory in answer["memories"]):
        warn(f"This holds in every project, not only in {context['project']!r}. --project chooses another.")


def _show_recall(answer: Json) -> None:
    if answer["context"]:
        say(answer["context"])
    if answer["note"] or answer["withheld"]:
        warn(answer["note"] or f"{answer['withheld']} more lie above this key's sensitivity ceiling.")


def list_memories(
    *,
    user: str | None = None,
    project: str | None = None,
    kind: Kind | None = None,
    category: str | None = None,
    metadata: list[str] | None = None,
    status: Status = Status.ACTIVE,
    search: str | None = None,
    stale: bool = False,
    limit: Count | None = None,
    common: Common = Common(),
) -> None:
    """List the tenant's memories, newest first.

    Parameters
    ----------
    user
        Only this user's own.
    category
        One that slowwave.toml defines.
    metadata
        Only those with this KEY=VALUE. Give it once for each pair.
    search
        Words that the text must hold.
    stale
        Only those that have long been neither used nor confirmed.
    limit
        Default: 200, and all with --json.
    """
    most = limit if limit is not None or common.json else _LISTED
    project = project_of(project)
    common.client.follow_renames(project, own_user(user))
    found = common.client.memories(
        min(most or 1000, 1000),
        user=user,
        project=project,
        kind=kind,
        category=category,
        metadata=metadata if metadata_of(metadata) else None,
        status=status,
        search=search,
        only="stale" if stale else None,
    )
    memories = list(islice(found, most))
    rows = ((m["id"], day(m["said_at"]), kind_of(m), scope_of(m["scope"]), m["text"]) for m in memories)
    filters = matching(
        user=user,
        project=project,
        kind=kind and kind.value,
        category=category,
        metadata=" ".join(metadata or ()),
        search=search,
    )
    empty = f"There are no {'stale' if stale else status} memories{filters}."
    common.report({"memories": memories}, lambda _: table(rows, empty))
    if not memories:
        common.name_tenants()
    if len(memories) == most and limit is None:
        warn(f"These are the newest {most}. Use --limit for more.")


def why(id: str, /, *, common: Common = Common()) -> None:
    """Show a memory's evidence, decisions and versions, or why a candidate was rejected."""
    common.report(common.client.why(id.partition("@")[0]), show_explanation)


def rejections(*, user: str | None = None, limit: Count = 50, common: Common = Common()) -> None:
    """List the latest rejected candidates with their reasons."""
    answer = common.client.rejections(user, limit)
    rows = ((r["id"], r["reason"], r["candidate"]["text"]) for r in answer["rejections"])
    empty = f"Validation has rejected nothing{matching(user=user)}. {TENTATIVE}"
    common.report(answer, lambda _: table(rows, empty))
    if not answer["rejections"]:
        common.name_tenants()


def show_explanation(answer: Json) -> None:
    if rejection := answer["rejection"]:
        candidate = rejection["candidate"]
        say(f"Rejected ({rejection['reason']}): {candidate['text']}", EXPLANATIONS[rejection["reason"]])
        say(
            *(
                f'  session {candidate["session"]}, turn {c["turn"]}: "{c["quote"]}"'
                for c in candidate["evidence"]
            )
        )
        return
    memory = answer["memory"]
    say(memory["text"], "")
    table((label, value) for label, value in _facts(memory) if value)
    say("", "Evidence")
    table(
        ((minute(piece["said_at"]), source_of(piece), _quote(piece)) for piece in memory["evidence"]),
        indent="  ",
    )
    if memory["events"]:
        say("", "Timeline")
        events = memory["events"]
        table(
            (
                (minute(e["at"]), f"v{e['version']}", e["action"], e["actor"], e["reason"] or e["text"])
                for e in events
            ),
            indent="  ",
        )
    if answer["related"]:
        say("", "Related")
        table(
            ((m["id"], _relation(memory, m), day(m["said_at"]), m["text"]) for m in answer["related"]),
            indent="  ",
        )


def _facts(memory: Json) -> list[tuple[str, str | None]]:
    waits = memory["held"] and not memory["approved"]
    until = memory["valid_until"] or memory["expires_at"]
    episode = memory["episode"] or {"tools": [], "account": None}
    return [
        ("Id", f"{memory['id']}, version {memory['version']}"),
        ("Status", memory["status"] + (", stale" if memory["stale"] else "")),
        ("Not working", still_corrected(memory)),
        ("Held because", EXPLANATIONS[memory["held"]] if waits else None),
        ("Kind", f"{memory['kind']}, {memory['tier']}, {memory['sensitivity']}"),
        ("Basis", memory["attribution"] or memory["basis"]),
        ("Metadata", pairs_of(memory)),
        ("Category", memory["category"]),
        ("Scope", scope_of(memory["scope"])),
        ("Skill", memory["skill"] and memory["skill"]["name"]),
        ("Holds from", minute(memory["said_at"])),
        ("Until", until and minute(until)),
        ("Speaks of", memory["event_date"]),
        ("Recorded", minute(memory["recorded_at"])),
        ("Confirmed", memory["confirmed_at"] and minute(memory["confirmed_at"])),
        ("Support", plural(memory["support"], "session")),
        ("Tools", ", ".join(episode["tools"])),
        ("Assistant's account", episode["account"]),
        ("Pin", memory["pin"]),
    ]


def _quote(piece: Json) -> str:
    return f'"{piece["quote"]}"' if piece["quote"] else "(private or forgotten)"


def _relation(memory: Json, other: Json) -> str:
    relation = next((link["relation"] for link in memory["links"] if link["id"] == other["id"]), None)
    if relation is None:
        return "would be replaced"
    return str(other["status"] if relation == "replaces" else relation.replace("_", " "))
