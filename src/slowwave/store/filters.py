"""SQL conditions on memories. `visible_to` is `rules.access.may_see` as SQL, and a property test holds them equal."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from slowwave.records.access import Caller, Grant, PrincipalKind, Right
from slowwave.records.base import now
from slowwave.records.memory import Basis, Kind, Sensitivity, Status
from slowwave.records.scope import FIELDS
from slowwave.rules.access import PROPOSED, grant_gives

_MOST_WORDS = 12
_CITES = 'id IN (SELECT memory FROM evidence WHERE "{}" = ?)'
_ONLY = {
    "skill": "skill IS NOT NULL",
    "decided": "decided > 0 AND status NOT IN ('pending', 'hidden')",
    "rule": "status IN ('pending', 'deferred') OR (approved AND status = 'active')",
}
# Expiry counts from its moment, before maintenance has written it down.
_STATUS_NOW = "if(status = 'active' AND ends_at <= ?, 'expired', status)"


class Condition(NamedTuple):
    sql: str
    values: tuple[Any, ...] = ()


def where(sql: str, *values: Any) -> Condition:
    return Condition(sql, values)


def all_of(*conditions: Condition) -> Condition:
    return _joined("AND", conditions) if conditions else where("TRUE")


def any_of(*conditions: Condition) -> Condition:
    return _joined("OR", conditions) if conditions else where("FALSE")


def _joined(operator: str, conditions: Iterable[Condition]) -> Condition:
    sql = f" {operator} ".join(f"({condition.sql})" for condition in conditions)
    return Condition(sql, tuple(value for condition in conditions for value in condition.values))


@dataclass(frozen=True)
class MemoryFilter:
    """The memories of the caller's tenant that the caller may see, narrowed by each field that is set."""

    caller: Caller
    status: Status | None = None
    partitions: Collection[str] | None = None
    project: str | None = None
    kind: Kind | None = None
    basis: Basis | None = None
    category: str | None = None
    tags: Collection[str] = ()
    """Pairs of its metadata, each as KEY=VALUE."""
    from_customer: bool | None = None
    skill: str | None = None
    """The skill's name."""
    only: Literal["skill", "canonical", "stale", "proposed", "decided", "rule"] | None = None
    search: str | None = None
    """Words that the text must hold, whatever their case and accents. Or the id of the memory, or of its session."""

    def condition(self) -> Condition:
        """Return the SQL. A field that has no clause of its own here must equal the column of its name."""
        equal = vars(self).keys() - {"caller", "status", "partitions", "tags", "only", "search"}
        found = [
            where(f"{name} = ?", value)
            for name in sorted(equal)
            if (value := getattr(self, name)) is not None
        ]
        if self.status:
            found.append(where(f"{_STATUS_NOW} = ?", now(), self.status))
        if self.partitions is not None:
            found.append(where("partition IN ?", list(self.partitions)))
        if self.tags:
            found.append(where("list_has_all(tags, ?)", list(self.tags)))
        if self.only:
            found.append(_proposed() if self.only == "proposed" else where(_ONLY.get(self.only, self.only)))
        if words := (self.search or "").split()[:_MOST_WORDS]:
            holds = (where("contains(strip_accents(lower(text)), strip_accents(lower(?)))", w) for w in words)
            id = str(self.search).strip()
            ids = where("id = ?", id.partition("@")[0]), where(_CITES.format("session"), id)
            found.append(any_of(all_of(*holds), *ids))
        return all_of(*found, visible_to(self.caller))


def visible_to(caller: Caller) -> Condition:
    """Select the memories of the caller's tenant that the caller may see."""
    review = _allowed(caller, Right.REVIEW)
    spoke = any_of(where(_CITES.format("user"), caller.user)) if caller.user else any_of()
    restores = any_of() if caller.agent else _allowed(caller, Right.WRITE, str(Sensitivity.RESTRICTED.rank))
    decided = where("status NOT IN ?", [Status.HIDDEN, *PROPOSED])
    return all_of(
        where("tenant = ?", caller.tenant),
        any_of(
            all_of(where("status = ?", Status.HIDDEN), restores),
            all_of(_proposed(), any_of(spoke, review)),
            all_of(decided, any_of(_allowed(caller, Right.LIST), all_of(where("approved"), review))),
        ),
    )


def _proposed() -> Condition:
    return where("status IN ?", list(PROPOSED))


def _allowed(caller: Caller, right: Right, level: str = "clearance") -> Condition:
    """Select the memories on which the caller has a right. `level` is the SQL for the sensitivity asked about."""
    if caller.principal.kind is PrincipalKind.OPERATOR:
        return all_of()
    if caller.principal.kind is PrincipalKind.WORKER or (caller.agent and right is Right.REVIEW):
        return any_of()
    grants = (
        grant for grant in caller.grants if grant_gives(grant, right, grant.scope, grant.ceiling, now())
    )
    return any_of(*_by_key(caller, right, level), *(_by_grant(grant, right, level) for grant in grants))


def _by_key(caller: Caller, right: Right, level: str) -> list[Condition]:
    readable = where(f"{level} <= ?", caller.ceiling.rank)
    if caller.user and right is Right.WRITE:
        return [where('"user" = ?', caller.user)]
    if caller.user and right is Right.LIST:
        organization = [where(f'"{name}" IS NULL') for name in FIELDS]
        return [where('"user" = ?', caller.user), all_of(readable, *organization)]
    if caller.agent and right is Right.LIST:
        told = all_of(where('"user" IS NOT NULL'), where(_CITES.format("agent"), caller.agent))
        return [all_of(where("agent IS NULL OR agent = ?", caller.agent), any_of(readable, told))]
    return []


def _by_grant(grant: Grant, right: Right, level: str) -> Condition:
    column = {"team": "review_team"} if right is Right.REVIEW else {}
    inside = [where(f'"{column.get(name, name)}" = ?', value) for name, value in grant.scope if value]
    if not (grant.private or grant.scope.user):
        inside.append(where('"user" IS NULL OR NOT personal' if right is Right.REVIEW else '"user" IS NULL'))
    return all_of(*inside, where(f"{level} <= ?", grant.ceiling.rank))
