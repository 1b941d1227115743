"""The command that checks an installation, and says how to mend what it finds."""

import shutil
import sys
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, replace
from functools import partial
from itertools import islice
from typing import Literal

from slowwave.cli.options import Common
from slowwave.cli.output import progress, table
from slowwave.client import Client, Json
from slowwave.errors import SlowwaveError
from slowwave.pipeline.extractors import Extractors, require_prices
from slowwave.pipeline.mapping import Origin
from slowwave.pipeline.own_sessions import notice, only_user
from slowwave.pipeline.pull import origins_of, read_all, sessions_among
from slowwave.records.base import now
from slowwave.records.extraction import PendingSession
from slowwave.records.scope import DEFAULT_TENANT
from slowwave.records.session import Author, Problem, Session, Turn
from slowwave.records.work import Settings
from slowwave.runtime.config import Config, load_config
from slowwave.runtime.home import Home
from slowwave.runtime.launch import renew_keys
from slowwave.text.plural import plural

_SAMPLE = 200
_MEND_MODEL = "Correct [model] in slowwave.toml, the provider's key variable, or the CLI's login."
_LEAST_FREE_BYTES = 500 << 20


@dataclass(frozen=True)
class Diagnosis:
    state: Literal["ok", "warning", "failed"]
    detail: str
    mend: str | None = None


Probe = Callable[[], Iterator[Diagnosis]]


def doctor(*, common: Common = Common()) -> None:
    """Check configuration, model access, sources, store and schedule. It sends the model one made-up sentence."""
    found = []
    with progress() as update:
        for name, check, mend in _checks(common.client):
            update(f"Checking the {name}")
            found += [{"check": name} | asdict(finding) for finding in _findings(check, mend)]
    ok = all(finding["state"] != "failed" for finding in found)
    common.report({"ok": ok, "checks": found}, _show)
    if not ok:
        sys.exit(1)


def _checks(client: Client) -> list[tuple[str, Probe, str]]:
    """List each check with the advice for its failure. A worker elsewhere checks only the server and the model."""
    if (home := client.home) is None:
        return [("server", lambda: _worker(client), "Check SLOWWAVE_URL, SLOWWAVE_KEY and the model's key.")]
    try:
        config = load_config(home.config)
    except SlowwaveError as error:
        failed = Diagnosis("failed", str(error), "Correct that setting; the other checks need it.")
        return [("configuration", lambda: iter([failed]), "")]
    valid = f"{home.config} is valid." if home.config.exists() else "Defaults. `slowwave init` writes a file."
    return [
        ("configuration", lambda: iter([Diagnosis("ok", valid)]), ""),
        ("model", lambda: _models(client, config.for_workers()), _MEND_MODEL),
        ("embedder", lambda: _embedder(config), "Check the network, and [embedder] in slowwave.toml."),
        ("sources", lambda: _sources(config), "Correct [[sources]] in slowwave.toml."),
        ("store", lambda: _store(client, home), f"Read {home.log}. `slowwave restore` brings back a backup."),
        ("schedule", lambda: _schedule(home, config), f"Make {home} yours to write."),
    ]


def _findings(check: Probe, mend: str) -> Iterator[Diagnosis]:
    try:
        yield from check()
    except (SlowwaveError, OSError) as error:
        yield Diagnosis("failed", str(error), mend)


def _worker(client: Client) -> Iterator[Diagnosis]:
    settings = client.work.settings()
    yield Diagnosis("ok", "It answers, and the key may run the pipeline.")
    yield from _models(client, settings)


def _models(client: Client, settings: Settings) -> Iterator[Diagnosis]:
    """Check the shared model, and then each tenant's price and any endpoint of its own."""
    findings: list[Diagnosis] = []
    for tenant in (None, *settings.tenants):
        own, prefix = settings.of(tenant), f"Tenant {tenant!r}: " if tenant else ""
        own.daily = settings.of(tenant or DEFAULT_TENANT).daily
        found = list(_findings(partial(_priced, own), "Set the price, or take max_cost out."))
        if not found and (tenant is None or settings.tenants[tenant].own_endpoint):
            for model in (own.model, *([own.model.checking] if own.model.checker else ())):
                probe = partial(
                    _model, client, own.model_copy(update={"model": model}), tenant or DEFAULT_TENANT
                )
                found += _findings(
                    probe,
                    _MEND_MODEL.replace("[model]", f"[tenants.{tenant}.model]") if tenant else _MEND_MODEL,
                )
        findings += [replace(finding, detail=prefix + finding.detail) for finding in found]
    yield from findings
    if user := only_user(client, settings.model):
        yield Diagnosis("ok", notice(user))
    if client.home and all(finding.state == "ok" for finding in findings):
        yield from _server_keys(client.home)


def _server_keys(home: Home) -> Iterator[Diagnosis]:
    address = home.address()
    if address and (names := ", ".join(renew_keys(home))):
        if address.background:
            yield Diagnosis("ok", f"The background server was restarted with this shell's {names}.")
        else:
            yield Diagnosis(
                "warning", f"The server was started with another {names}.", "Restart it from this shell."
            )


def _priced(settings: Settings) -> Iterator[Diagnosis]:
    require_prices(settings)
    yield from ()


def _model(client: Client, settings: Settings, tenant: str) -> Iterator[Diagnosis]:
    """Send a model one sentence. The call counts toward the tenant's daily cap, like any other."""
    model = settings.model
    only_user(client, model)
    turn = Turn(id="0", author=Author.HUMAN, text="I prefer tables to charts.")
    pending = PendingSession(
        key="check", session=Session(id="check", tenant="check", user="check", turns=[turn])
    )
    quick = model.model_copy(update={"retries": 1, "timeout_seconds": min(model.timeout_seconds, 60)})
    extractor = Extractors(client, settings.model_copy(update={"model": quick})).of(tenant)
    [extraction] = extractor.extract([pending])
    name = model.name or "The built-in extractor"
    if extraction.failure:
        yield Diagnosis("failed", f"{name}: {extraction.failure}", "Check the provider, and model.api_base.")
    elif extractor.exhausted:
        yield Diagnosis(
            "warning", f"{name} was not tried: a daily budget is spent.", "See `slowwave status`."
        )
    else:
        yield Diagnosis("ok", f"{name} answers.")


def _embedder(config: Config) -> Iterator[Diagnosis]:
    from slowwave.service.server import make_embedder
    from slowwave.text.embedding import LocalEmbedder

    # The classifiers need the local model, whichever one embeds memories.
    LocalEmbedder().embed_query("check")
    embedder = make_embedder(config.embedder)
    yield Diagnosis("ok", f"{embedder.name} gives {len(embedder.embed(['check'])[0])} dimensions.")
    if config.embedder.name and (
        config.budget.limits or any(t.budget.limits for t in config.tenants.values())
    ):
        mend = "Limit its key at the provider, or use the local embedder."
        yield Diagnosis("warning", "The daily budget does not count the embedder's calls.", mend)


def _sources(config: Config) -> Iterator[Diagnosis]:
    yield from map(_source, origins_of(config))
    if not config.sources:
        yield Diagnosis("ok", "None is configured.")


def _source(origin: Origin) -> Diagnosis:
    name, problems = origin.source.name, list[Problem]()
    sample = list(islice(sessions_among(read_all(origin), problems), _SAMPLE))
    if faults := [problem for problem in problems if not problem.skipped]:
        return Diagnosis("failed", f"{name}: {faults[0]}", "Correct the source's path or key, or that file.")
    if not sample:
        return Diagnosis("warning", f"{name} holds no session.", "Check its path or its filters.")
    if unowned := sum(not session.user for session in sample):
        detail = f"{name}: no user or tenant in {unowned} of the first {plural(len(sample), 'session')}."
        return Diagnosis("warning", detail, "Map them; `slowwave sources test` lists the metadata on offer.")
    return Diagnosis("ok", f"{name} is readable.")


def _store(client: Client, home: Home) -> Iterator[Diagnosis]:
    sessions, audit = client.status()["sessions"], client.verify_audit()
    if audit["ok"]:
        yield Diagnosis(
            "ok", f"{home} holds {plural(sum(sessions.values()), 'session')}; its audit log verifies."
        )
    else:
        yield Diagnosis(
            "failed", audit["fault"], "Keep a copy as evidence, then `slowwave restore` a backup."
        )
    if failed := sessions["failed"] + sessions["set_aside"]:
        mend = "See why in `slowwave status`, then `slowwave sessions retry`."
        yield Diagnosis("warning", f"{plural(failed, 'session')} failed.", mend)
    if unowned := sessions["unowned"]:
        mend = "`slowwave status` lists them. Mend the source's mapping, or use `slowwave sessions assign`."
        yield Diagnosis("warning", f"{plural(unowned, 'session')} without a user or tenant.", mend)
    if (free := shutil.disk_usage(home.path).free) < _LEAST_FREE_BYTES:
        yield Diagnosis("warning", f"Only {free >> 20} MB are free.", "Make room on that disk.")
    if sys.platform != "win32" and home.path.stat().st_mode & 0o077:
        yield Diagnosis("warning", "Other users can look into the directory.", f"chmod 700 {home}")


def _schedule(home: Home, config: Config) -> Iterator[Diagnosis]:
    if home.is_held(home.schedule_lock()):
        night = config.schedule.describe(now())
        yield Diagnosis("ok", f"`slowwave up` is running. Unless a work pool has the schedule: {night}.")
    elif config.sources:
        yield Diagnosis(
            "warning", "`slowwave up` is not running to read the sources.", "Start `slowwave up`."
        )
    else:
        yield Diagnosis("ok", "Nothing is scheduled, and no source needs it.")


def _show(report: Json) -> None:
    rows = []
    for finding in report["checks"]:
        rows.append((finding["state"], finding["check"], finding["detail"]))
        if finding["mend"]:
            rows.append(("", "", f"To mend: {finding['mend']}"))
    table(rows)
