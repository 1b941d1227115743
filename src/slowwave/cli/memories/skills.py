"""Skills on the command line. Each command takes a skill's name or its id."""

from typing import Literal

from cyclopts import App

from slowwave.cli.options import Common
from slowwave.cli.output import minute, say, scope_of, show_memory, still_corrected, table
from slowwave.cli.start.proposal import diff_of
from slowwave.client import Json
from slowwave.records.enums import Status

app = App(name="skills", version_flags=[])


@app.command(name="list")
def list_skills(
    *,
    status: Literal[Status.ACTIVE, Status.RETIRED, Status.SUPERSEDED] = Status.ACTIVE,
    search: str | None = None,
    common: Common = Common(),
) -> None:
    """List skills, newest first."""
    found = list(common.client.memories(only="skill", status=status, search=search))
    rows = (
        (m["id"], m["skill"]["name"], m["skill"]["owner"], scope_of(m["scope"]), _described(m)) for m in found
    )
    common.report(
        {"skills": found}, lambda _: table(rows, f"No skill is {status}. An approved procedure becomes one.")
    )


@app.command
def show(skill: str, /, *, common: Common = Common()) -> None:
    """Print a skill in full."""
    common.report(common.client.skill(skill)["memory"], _show_skill)


@app.command
def history(skill: str, /, *, common: Common = Common()) -> None:
    """List a skill's revisions, with what each changed."""
    answer = common.client.skill(skill)
    rows = (
        (r["number"], minute(r["at"]), r["action"], r["actor"], diff_of(r["diff"]) or r["text"])
        for r in answer["revisions"]
    )
    common.report(answer, lambda _: table(rows, "Only its reviewers see a skill's history."))


@app.command
def rollback(
    skill: str,
    /,
    *,
    to: int | None = None,
    reason: str | None = None,
    version: int | None = None,
    common: Common = Common(),
) -> None:
    """Publish an earlier text again, as the newest revision.

    Parameters
    ----------
    to
        A number from `skills history`. Default: the text that was in use before.
    """
    common.report(common.client.roll_back_skill(skill, to=to, reason=reason, version=version), show_memory)


@app.command
def retire(skill: str, /, *, reason: str | None = None, common: Common = Common()) -> None:
    """Take a skill out of use. `slowwave confirm ID` brings it back."""
    id = common.client.skill(skill)["memory"]["id"]
    common.report(common.client.retire(id, reason), show_memory)


@app.command
def rename(skill: str, name: str, /, *, common: Common = Common()) -> None:
    """Change the name under which agents get a skill. Its later versions keep it."""
    common.report(common.client.rename_skill(skill, name), _show_skill)


@app.command
def owner(skill: str, name: str, /, *, common: Common = Common()) -> None:
    """Name who answers for a skill. It gives them no access."""
    common.report(common.client.set_skill_owner(skill, name), _show_skill)


def _described(memory: Json) -> str:
    repeats = still_corrected(memory)
    return f"{f'[{repeats}] ' if repeats else ''}{memory['skill']['description']}"


def _show_skill(memory: Json) -> None:
    skill = memory["skill"]
    state = f"{memory['id']}, {memory['status']}, version {memory['version']}"
    table(
        [
            ("Name", skill["name"]),
            ("Id", state),
            ("Owner", skill["owner"]),
            ("Reaches", scope_of(memory["scope"])),
        ]
    )
    say("", memory["text"])
