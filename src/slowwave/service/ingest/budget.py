"""The daily cap. Each model call is reserved here before it is made, and settled afterwards."""

from collections.abc import Collection, Mapping
from datetime import timedelta
from math import inf

from slowwave.errors import Invalid
from slowwave.extract.agent_cli import sole_user
from slowwave.records.access import Caller, Right
from slowwave.records.base import now
from slowwave.records.extraction import Spend
from slowwave.records.scope import DEFAULT_TENANT
from slowwave.records.spending import Call, Permit, Reserving, Settled, Settling
from slowwave.rules.access import require
from slowwave.rules.budget import fair_shares, left_of, priced, reply_limit, reply_room
from slowwave.service.server import Server
from slowwave.store import Queue, SpendEntry

_ACTIVE_FOR = timedelta(days=7)
"""A tenant has a part in the shared cap for this long after its last session."""
_SMALLEST_CALL = Call(model="any")
_OWN = "the tenant's daily budget is spent"
_SHARED = "the daily budget is spent"
_SHARE = "the rest of the daily budget is kept for other tenants"


def reserve(server: Server, caller: Caller, request: Reserving) -> Permit:
    """Take the most that a model call can spend from the tenant's and the shared daily cap, or refuse the call."""
    require(caller, Right.WORK)
    config, call, ledger = server.config, request.call, server.spend
    if call.price is None and config.budget.within(config.budget_of(caller.tenant)).max_cost is not None:
        raise Invalid(f"The price of {call.model} is not known, so max_cost cannot be enforced.")
    server.leases.renew(request.run)
    queues, tenant = competing_queues(server), server.ids.tenant(caller.tenant)
    with ledger.lock:
        if (known := ledger.open.get(request.id)) and known.spend:
            return Permit(reply_tokens=known.spend.completion_tokens or None)
        allowances = Allowances(server, queues, caller.tenant, open_in_full=True)
        room, reason = allowances.room(caller.tenant, call)
        if room < call.longest_reply:
            later, _ = Allowances(server, queues, caller.tenant).room(caller.tenant, call)
            if later > room and later >= call.shortest_reply:
                return Permit(wait=True)
        if room < call.shortest_reply:
            if request.backlog:
                ledger.add(SpendEntry(tenant=tenant, day=allowances.day, refused=call))
            return Permit(refused=reason)
        limit = reply_limit(room, call)
        most = priced(call.prompt_tokens, limit or 0, call.price)
        ledger.add(SpendEntry(tenant=tenant, day=allowances.day, id=request.id, run=request.run, spend=most))
        return Permit(reply_tokens=limit)


def settle(server: Server, caller: Caller, request: Settling) -> Settled:
    """Replace a reservation with what its call spent. It counts for the day on which it was reserved."""
    require(caller, Right.WORK)
    config = server.config
    with server.spend.lock:
        if reserved := server.spend.open.get(request.id or ""):
            server.spend.add(reserved.model_copy(update={"run": None, "spend": request.used}))
        elif request.id is None:
            tenant, day = server.ids.tenant(caller.tenant), config.schedule.day(now())
            server.spend.add(SpendEntry(tenant=tenant, day=day, spend=request.used))
    if request.answered:
        server.leases.outages.pop(caller.tenant, None)
    return Settled(capped=bool(config.budget.limits or config.budget_of(caller.tenant).limits))


def competing_queues(server: Server) -> dict[str, Queue]:
    """Return the tenants' backlogs, if there is a shared cap to divide among them."""
    if not server.config.budget.limits:
        return {}
    with server.read() as uow:
        return uow.sessions.queues()


def refused_call(server: Server, tenant: str) -> Call | None:
    """Return the call that the daily cap refused, for which a tenant's sessions wait."""
    entry = server.spend.refusals.get(server.ids.tenant(tenant))
    return entry.refused if entry else None


def stopped_tenants(server: Server, tenants: Collection[str]) -> list[str]:
    """Return those that the cap stopped while their configured model read them. The server resumes these."""
    calls = ((tenant, refused_call(server, tenant)) for tenant in tenants)
    return [tenant for tenant, call in calls if call and call.model in server.config.model_of(tenant).names]


def forget_refusals(server: Server, waiting: Collection[str]) -> None:
    """End the wait of every tenant but these, which still have sessions waiting."""
    with server.spend.lock:
        for id in server.spend.refusals.keys() - set(map(server.ids.tenant, waiting)):
            server.spend.add(SpendEntry(tenant=id, day=server.config.schedule.day(now())))


class Allowances:
    """What each tenant may still spend today. The one that is `asking` counts as waiting.

    Without `open_in_full`, the calls that live runs have open are taken to give back all their tokens.
    """

    def __init__(
        self,
        server: Server,
        queues: Mapping[str, Queue],
        asking: str | None = None,
        *,
        open_in_full: bool = False,
    ) -> None:
        self._server, self._config = server, server.config
        self.day = self._config.schedule.day(now())
        with server.spend.lock:
            live = {id for id, entry in server.spend.open.items() if server.leases.is_live(str(entry.run))}
            self._spent = server.spend.spent(self.day, self.day, () if open_in_full else live)
        self._shared = left_of(self._config.budget, sum(self._spent.values(), Spend()))
        self._any_model = any(self._config.model_of(t).name for t in ("", *self._config.tenants))
        since = now() - _ACTIVE_FOR
        active = [t for t, queue in queues.items() if queue.waiting or queue.last_intake > since]
        competing = {tenant for tenant in active if self._competes(tenant)}
        waiting = {tenant for tenant in competing if queues[tenant].waiting} | ({asking} if asking else set())
        amounts = {tenant: self.spent(tenant).amounts for tenant in competing | waiting}
        self._kept: dict[str, dict[str, float]] = {}
        for name, limit in self._config.budget.limits.items():
            spent = {tenant: each[name] for tenant, each in amounts.items()}
            shares = fair_shares(self._shared[name], limit, spent, waiting)
            self._kept[name] = {t: min(share, self._own(t).get(name, inf)) for t, share in shares.items()}
        self._all_kept = {name: sum(kept.values()) for name, kept in self._kept.items()}

    def spent(self, tenant: str) -> Spend:
        return self._spent.get(self._server.ids.tenant(tenant)) or Spend()

    def room(self, tenant: str, call: Call) -> tuple[float, str]:
        """Return the tokens that are left for a call's reply, and the reason to give if they are too few.

        A tenant that has any of its share left may make the call, or shares too small for one would go unused.
        """
        unkept = {
            name: left - self._all_kept[name]
            for name, left in self._shared.items()
            if tenant not in self._kept[name]
        }
        limits = ((self._own(tenant), _OWN), (self._shared, _SHARED), (unkept, _SHARE))
        rooms = [(reply_room(left, call), reason) for left, reason in limits]
        return next((each for each in rooms if each[0] < call.shortest_reply), min(rooms))

    def hold(self, tenant: str) -> str | None:
        """Return why the call that a tenant's sessions wait for cannot be made now."""
        call = refused_call(self._server, tenant)
        if call is None and not self._config.model_of(tenant).name:
            return None
        room, reason = self.room(tenant, call := call or _SMALLEST_CALL)
        return reason if room < call.shortest_reply else None

    def expected(self, tenant: str) -> dict[str, float]:
        """Return what a tenant can expect of each limit, once the others have had their shares."""
        left = self._own(tenant)
        for name, shared in self._shared.items():
            unkept = shared - self._all_kept[name] + self._kept[name].get(tenant, 0)
            left[name] = min(unkept, left.get(name, inf))
        return left

    def _own(self, tenant: str) -> dict[str, float]:
        budget = self._config.budget_of(tenant)
        return left_of(budget, self.spent(tenant)) if budget.limits else {}

    def _competes(self, tenant: str) -> bool:
        """Return whether a tenant could use a share: a model reads it and works, and its own cap is not spent."""
        model = self._config.model_of(tenant)
        # Where no tenant has a model in the file, a command's --model reads them all.
        keyless = not model.name and self._any_model
        call = refused_call(self._server, tenant) or _SMALLEST_CALL
        return not (
            keyless
            or (tenant != DEFAULT_TENANT and sole_user(model))
            or tenant in self._server.leases.outages
            or reply_room(self._own(tenant), call) < call.shortest_reply
        )
