"""A dry run: what the job would spend, found without storing anything or calling a model."""

from collections.abc import Iterable, Sequence

from slowwave.client import Client
from slowwave.extract.batching import grouped
from slowwave.pipeline.extractors import Extractors, require_prices
from slowwave.pipeline.mapping import Origin
from slowwave.pipeline.own_sessions import only_user
from slowwave.pipeline.pull import Pulled, pull
from slowwave.records.extraction import PendingSession, Spend
from slowwave.records.scope import DEFAULT_TENANT
from slowwave.records.work import Delivery, Intake, Settings


def estimate(client: Client, origins: Iterable[Origin], settings: Settings) -> tuple[Pulled, int, Spend]:
    """Return what a pull would find, how many sessions would be read, and the spend."""
    extractors = Extractors(client, settings)
    for tenant in (None, *settings.tenants):
        require_prices(settings.of(tenant))
    counted: set[str] = set()
    spends = []

    def count(sessions: Sequence[PendingSession]) -> None:
        for own in grouped(sessions, lambda pending: pending.session.tenant):
            tenant = own[0].session.tenant or DEFAULT_TENANT
            if user := only_user(client, settings.of(tenant).model):
                own = [each for each in own if (tenant, each.session.user) == (DEFAULT_TENANT, user)]
            spends.append(extractors.of(tenant).estimate(own))
            counted.update(pending.key for pending in own)

    def preview(delivery: Delivery) -> Intake:
        new = client.work.preview(delivery).sessions
        count(new)
        return Intake(stored=len(new), unchanged=len(delivery.sessions) - len(new))

    pulled = pull(client, origins, send=preview)
    after: str | None = ""
    while after is not None:
        page = client.work.backlog(after)
        count([pending for pending in page.sessions if pending.key not in counted])
        after = page.next
    return pulled, len(counted), sum(spends, Spend())
