"""Skills on the command line. Each command takes a skill's name or its id."""

from typing import Literal

from cyclopts import App

from slowwave.cli.memories.writing import show_memory
from slowwave.cli.options import Common, given
from slowwave.cli.output import minute, say, scope_of, table
from slowwave.cli.start.proposal import diff_of
from slowwave.client import Json, segment

app = App(name="skills", version_flags=[])


@app.command(name="list")
def list_skills(
    *,
    status: Literal["active", "retired", "superseded"] = "active",
    search: str | None = None,
    common: Common | None = None,
) -> None:
    """List skills, newest first."""
    common = common or Common()
    found = list(
        common.client.pages("/memories", "memories", only="skill", status=status, search=search, limit=1000)
    )
    rows = (
        (m["id"], m["skill"]["name"], m["skill"]["owner"], scope_of(m["scope"]), m["skill"]["description"])
        for m in found
    )
    common.report(
        {"skills": found}, lambda _: table(rows, f"No skill is {status}. An approved procedure becomes one.")
    )


@app.command
def show(skill: str, /, *, common: Common | None = None) -> None:
    """Print a skill in full."""
    common = common or Common()
    common.report(_get(skill, common)["memory"], _show_skill)


@app.command
def history(skill: str, /, *, common: Common | None = None) -> None:
    """List a skill's revisions, with what each changed."""
    common = common or Common()
    answer = _get(skill, common)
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
    common: Common | None = None,
) -> None:
    """Publish an earlier text again, as the newest revision.

    Parameters
    ----------
    to
        A number from `skills history`. Default: the text that was in use before.
    """
    common = common or Common()
    request = given(to=to, reason=reason, version=version)
    common.report(common.client.post(f"/skills/{segment(skill)}/rollback", request), show_memory)


@app.command
def retire(skill: str, /, *, reason: str | None = None, common: Common | None = None) -> None:
    """Take a skill out of use. `slowwave confirm ID` brings it back."""
    common = common or Common()
    id = _get(skill, common)["memory"]["id"]
    common.report(common.client.post(f"/memories/{id}/retire", given(reason=reason)), show_memory)


@app.command
def owner(skill: str, name: str, /, *, common: Common | None = None) -> None:
    """Name who answers for a skill. It gives them no access."""
    common = common or Common()
    common.report(common.client.post(f"/skills/{segment(skill)}/owner", {"owner": name}), _show_skill)


def _get(skill: str, common: Common) -> Json:
    return common.client.get(f"/skills/{segment(skill)}")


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
