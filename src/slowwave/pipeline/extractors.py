"""Gives each tenant its own extractor, whose calls pass the run's budget and the server's daily cap."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from secrets import token_hex
from typing import TYPE_CHECKING

from slowwave.client import Client
from slowwave.extract import provider
from slowwave.extract.base import Extractor
from slowwave.extract.meter import Meter, Metering, OverBudget, Reservation
from slowwave.records.extraction import Spend
from slowwave.records.spending import Call, Reserving, Settling
from slowwave.records.work import Settings

if TYPE_CHECKING:
    from slowwave.extract.chat import Endpoint

OVER_BUDGET = "The budget is spent. The next run goes on from here."
OVER_DAILY_CAP = "A daily budget is spent, so the rest waits. `slowwave status` says whose."
_WAIT_SECONDS = 0.1


def make_extractor(
    settings: Settings, meter: Metering | None = None, endpoints: "dict[str, Endpoint] | None" = None
) -> Extractor:
    """Return the model extractor if a model is named, and else the built-in one."""
    if settings.model.name:
        from slowwave.extract.model import ModelExtractor

        return ModelExtractor(settings, meter, endpoints)
    from slowwave.extract.builtin import BuiltinExtractor

    return BuiltinExtractor()


def require_prices(settings: Settings) -> None:
    """Refuse settings whose limit in money cannot be enforced."""
    if settings.budget.within(settings.daily).max_cost is not None:
        provider.require_prices(settings.model, settings.prices)


class DailyMeter:
    """Takes one tenant's calls from the run's budget, and then from the daily cap in the server."""

    def __init__(
        self,
        client: Client,
        tenant: str,
        meter: Meter,
        run: str,
        *,
        backlog: bool = False,
        capped: bool = True,
    ) -> None:
        self._work, self._tenant, self._meter = client.work, tenant, meter
        self._run, self._backlog, self._refused = run, backlog, False
        self._capped = capped

    @property
    def spend(self) -> Spend:
        return self._meter.spend

    @property
    def exhausted(self) -> bool:
        return self._refused or self._meter.exhausted

    @contextmanager
    def call(self, call: Call) -> Iterator[Reservation]:
        with self._meter.call(call) as reservation:
            id = self._reserve(call, reservation) if self._capped else None
            try:
                yield reservation
            finally:
                settling = Settling(id=id, used=reservation.used, answered=reservation.answered)
                self._capped = self._work.settle(self._tenant, settling).capped

    def _reserve(self, call: Call, reservation: Reservation) -> str:
        """Reserve a call in the server, which may shorten its reply, and return the id by which to settle it."""
        call = call.model_copy(update={"longest_reply": reservation.reply_tokens or call.longest_reply})
        request = Reserving(id=token_hex(8), run=self._run, call=call, backlog=self._backlog)
        if_made, reservation.used = reservation.used, Spend()
        while (permit := self._work.reserve(self._tenant, request)).wait:
            time.sleep(_WAIT_SECONDS)
        if permit.refused:
            self._refused = True
            raise OverBudget
        reservation.used, reservation.reply_tokens = if_made, permit.reply_tokens or reservation.reply_tokens
        return request.id


class Extractors:
    """The extractors of one run. `fixed` takes the place of them all, for made-up sessions in a throwaway store."""

    def __init__(
        self, client: Client, settings: Settings, *, fixed: Extractor | None = None, backlog: bool = False
    ) -> None:
        self.settings, self.fixed, self.run = settings, fixed, token_hex(6)
        self._client, self._backlog, self._meter = client, backlog, Meter(settings.budget)
        self._endpoints: dict[str, Endpoint] = {}

    @property
    def spend(self) -> Spend:
        return (self.fixed or self._meter).spend

    @property
    def exhausted(self) -> bool:
        """Whether the run's own budget has refused a call."""
        return (self.fixed or self._meter).exhausted

    def pin(self, tenant: str | None = None) -> str:
        settings = self.settings.of(tenant)
        return (self.fixed or (make_extractor(settings) if settings.model.name else self._builtin)).pin

    def of(self, tenant: str) -> Extractor:
        """Return a new extractor for a tenant's text. It is exhausted once a budget has refused it a call."""
        settings = self.settings.of(tenant)
        if self.fixed or not settings.model.name:
            return self.fixed or self._builtin
        require_prices(settings)
        capped = bool(settings.daily.limits) or settings.revision is None
        meter = DailyMeter(self._client, tenant, self._meter, self.run, backlog=self._backlog, capped=capped)
        return make_extractor(settings, meter, self._endpoints)

    def stopped(self, refused: bool) -> str | None:
        """Return which budget ended the work, if one has refused a call."""
        return OVER_BUDGET if self.exhausted else OVER_DAILY_CAP if refused else None

    @cached_property
    def _builtin(self) -> Extractor:
        from slowwave.extract.builtin import BuiltinExtractor

        return BuiltinExtractor()
