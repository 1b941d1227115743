"""Labels stored beside a memory, by which SQL passes over what a caller cannot see. `may_see` still decides."""

from slowwave.records.access import Caller, Grant, PrincipalKind, Right
from slowwave.records.base import now
from slowwave.records.memory import Memory, Relation, Sensitivity
from slowwave.records.scope import FIELDS, Scope
from slowwave.rules.access import PROPOSED, grant_gives


def facet(name: str, value: str | None = None) -> str:
    """A label as it is stored: on a line of its own, whatever the value holds."""
    return f"\n{name}\n" if value is None else f"\n{name}={value.encode('unicode_escape').decode()}\n"


def facets_of(memory: Memory) -> str:
    proposed = memory.status in PROPOSED
    flags = {
        "proposed": proposed,
        "decided": not proposed,
        "reviewable": proposed or memory.approved,
        "shared": memory.scope.user is None,
        "canonical": memory.canonical,
        "skill": memory.skill is not None,
        "stale": memory.stale,
    }
    speakers = {piece.user for piece in memory.evidence if piece.user and proposed}
    labels = [
        *(facet(name) for name, holds in flags.items() if holds),
        *_of_scope(memory.scope),
        facet("level", memory.scope.level),
        *(facet("within", level) for level in Sensitivity if memory.sensitivity.rank <= level.rank),
        *(facet("speaker", user) for user in speakers),
        *(facet("rival", link.id) for link in memory.links if link.relation is not Relation.COMPATIBLE),
    ]
    return "".join(labels)


def sight(caller: Caller) -> list[list[str]]:
    """What the caller may see has all the labels of one of these lists. For people the reverse holds too."""
    if caller.principal.kind is PrincipalKind.OPERATOR or caller.agent:
        return [[]]
    ways = [way for grant in caller.grants for way in _by_grant(grant)]
    if caller.user:
        ways += [
            [facet("user", caller.user), facet("decided")],
            [facet("speaker", caller.user)],
            [facet("level", "organization"), facet("within", caller.ceiling), facet("decided")],
        ]
    return ways


def _by_grant(grant: Grant) -> list[list[str]]:
    inside = [*_of_scope(grant.scope), facet("within", grant.ceiling)]
    reach = [] if grant.private or grant.scope.user else [facet("shared")]
    ways = {Right.LIST: [*inside, *reach, facet("decided")], Right.REVIEW: [*inside, facet("reviewable")]}
    return [
        way for right, way in ways.items() if grant_gives(grant, right, grant.scope, grant.ceiling, now())
    ]


def _of_scope(scope: Scope) -> list[str]:
    return [facet(field, value) for field in FIELDS if (value := getattr(scope, field))]
