"""The repositories of rejections, cached answers, tombstones, keys and grants."""

from collections.abc import Mapping
from datetime import datetime

from slowwave.records.access import Grant, Principal, StoredKey
from slowwave.records.work import CachedAnswer, Rejection, Tombstone
from slowwave.store.repository import Connection, Repository
from slowwave.store.schema import TOMBSTONES


class Rejections(Repository[Rejection]):
    def latest(self, tenant: str, partition: str | None = None, limit: int | None = None) -> list[Rejection]:
        clause = 'WHERE tenant = ? AND partition = coalesce(?, partition) ORDER BY "at" DESC LIMIT ?'
        return self._find(clause, tenant, partition, limit)

    def erase_session(self, partition: str, session: str) -> None:
        self._delete("WHERE partition = ? AND session = ?", partition, session)

    def expire(self, before: datetime, tenants: list[str]) -> int:
        return len(self._delete('WHERE "at" < ? AND tenant IN ?', before, tenants))


class CachedAnswers(Repository[CachedAnswer]):
    def discard_replay(self, tenant: str) -> None:
        self._delete("WHERE tenant = ? AND replay", tenant)

    def expire(self, before: datetime, tenants: list[str]) -> None:
        self._delete('WHERE "at" < ? AND tenant IN ? AND NOT replay', before, tenants)


class Tombstones(Repository[Tombstone]):
    def __init__(self, connection: Connection) -> None:
        super().__init__(connection, TOMBSTONES)
        self.added: list[Tombstone] = []
        """What the commit copies to the ledger."""

    def save(self, record: Tombstone) -> None:
        super().save(record)
        self.added.append(record)

    def of(self, partition: str) -> Mapping[str, Tombstone]:
        """Return a partition's tombstones by id."""
        return self._cached(
            partition, "all", lambda: {each.id: each for each in self.in_partitions([partition])}
        )


class Keys(Repository[StoredKey]):
    def by_hash(self) -> Mapping[str, StoredKey]:
        return self._cached("", "all", lambda: {key.hash: key for key in self.all()})


class Grants(Repository[Grant]):
    def held_by(self, principal: Principal, tenant: str | None = None) -> list[Grant]:
        held = self._cached("", "all", self._by_principal).get(str(principal), [])
        return [grant for grant in held if tenant in (None, grant.scope.tenant)]

    def _by_principal(self) -> dict[str, list[Grant]]:
        grants: dict[str, list[Grant]] = {}
        for grant in self.all():
            grants.setdefault(str(grant.principal), []).append(grant)
        return grants
