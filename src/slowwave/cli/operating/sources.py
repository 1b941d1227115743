"""Commands about the configured sources."""

from collections import Counter

from cyclopts import App

from slowwave.cli.options import Common
from slowwave.cli.output import progress, say, table
from slowwave.cli.traces.reading import finish
from slowwave.client import Json
from slowwave.errors import NotFound
from slowwave.pipeline.coverage import coverage_of
from slowwave.pipeline.pull import Pulled, origins_of
from slowwave.runtime.config import load_config
from slowwave.runtime.home import Home
from slowwave.text.plural import plural

app = App(name="sources")

_TENANTS_SHOWN = 50
_USERS_SHOWN = 5
_KEYS_SHOWN = 30


@app.default
@app.command
def test(*names: str, common: Common = Common()) -> None:
    """Show what each source's mapping covers. Stores nothing.

    Parameters
    ----------
    names
        Only these sources.
    """
    path = Home().config
    origins = {origin.source.name: origin for origin in origins_of(load_config(path))}
    if unknown := set(names) - origins.keys():
        raise NotFound(f"{path} has no source {min(unknown)!r}. It has: {', '.join(origins) or 'none'}.")
    found = []
    with progress() as update:
        for name in names or origins:
            update(f"Reading {name}")
            found.append(coverage_of(origins[name]))
    common.report({"sources": [each.model_dump(mode="json") for each in found]}, _show)
    problems = [problem for each in found for problem in each.problems]
    finish(Pulled(problems=problems), failed=any(each.unmatched for each in found))


def _show(report: Json) -> None:
    if not report["sources"]:
        say("No source is configured. `slowwave init` writes an example.")
    for source in report["sources"]:
        tenants = sorted(source["tenants"].items())
        counts = f"{plural(source['sessions'], 'session')}, {plural(len(tenants), 'tenant')}"
        speakers = ", spoken by customers" if source["customers"] else ""
        say(f"{source['name']}: {counts}{speakers}")
        rows = [
            (tenant, plural(sum(users.values()), "session"), _commonest(users, _USERS_SHOWN))
            for tenant, users in tenants[:_TENANTS_SHOWN]
        ]
        table(rows, indent="  ")
        if len(tenants) > _TENANTS_SHOWN:
            say(f"  ... and {len(tenants) - _TENANTS_SHOWN:,} more, which --json lists.")
        if source["unowned"]:
            say(f"  {plural(source['unowned'], 'session')} would wait: no user or tenant is found.")
        for field, key in source["unmatched"].items():
            say(f"  `{field}` is mapped from the metadata key {key!r}, which no session has.")
        say(f"  Metadata on offer: {_commonest(source['metadata'], _KEYS_SHOWN) or 'none'}")


def _commonest(counts: dict[str, int], most: int) -> str:
    listed = ", ".join(f"{name} ({count:,})" for name, count in Counter(counts).most_common(most))
    return listed + (f" and {len(counts) - most:,} more" if len(counts) > most else "")
