"""Writes reference.md from the commands and routes themselves: `python docs/generate.py`."""

import inspect
from pathlib import Path

from slowwave.cli.commands import COMMANDS, app
from slowwave.records.candidate import Reason
from slowwave.records.memory import Hold
from slowwave.records.reasons import EXPLANATIONS
from slowwave.server.routes import ROUTES

PATH = Path(__file__).with_name("reference.md")
_SHARED = {"--json", "--tenant"}
_CONTEXT = {"--user", "--project", "--case", "--agent", "--team", "--workspace"}

_COMMANDS = """\
# Reference

## Commands

`slowwave COMMAND --help` explains each option. A command that reports takes `--json`, and then prints one JSON
object on stdout, with progress on stderr. `--tenant` defaults to `default`. CONTEXT stands for `--user`, `--project`,
`--case`, `--agent`, `--team` and `--workspace`. The exit status is 0 when done, 1 when something failed, and 2 for
wrong usage.
"""
_ROUTES = """
## REST

Routes are under `/api/v1`, and take `Authorization: Bearer KEY`. `/api/v1/openapi.json` has every field. The key
fixes the tenant; an operator's or a reviewer's key chooses one with `?tenant=`. A refusal is `{"detail": CAUSE}`.
A list with a `next` has more pages: pass it as `after`. `GET /healthz`, at the root, needs no key.
"""
_CANDIDATES = """
## Candidates

`slowwave propose FILE` takes the candidates of your own extractor, one a line, for sessions that are already
ingested. They pass the same validation as any other.

```json
{"tenant": "acme", "session": "s1", "kind": "preference", "text": "Prefers tables to charts.", "scope": "user",
 "evidence": [{"turn": "m1", "quote": "I prefer tables to charts."}]}
```

`kind` is `fact`, `preference`, `episode` or `procedure`. `scope` is a level (`user` by default, `project`, `case`,
`agent`, `team`, `workspace` or `organization`), whose values come from the session. `user` is needed only when two
users have a session of that id. `text` holds at most 2,000 characters. Each result has an `outcome` (`published`,
`merged`, `queued` or `rejected`), a `reason`, and an `id` for `slowwave why`. Only a malformed line makes the
command exit with 1.
"""


def _commands(command, words, summary):
    if command.default_command:
        arguments = [each for each in command.assemble_argument_collection() if each.show]
        names = [each.name if each.field_info.kind.name == "KEYWORD_ONLY" else None for each in arguments]
        placed = [
            each.field_info.name.upper() for each, name in zip(arguments, names, strict=True) if not name
        ]
        options = [name for name in names if name and name not in _SHARED]
        if set(options) >= _CONTEXT:
            options = ["CONTEXT", *(name for name in options if name not in _CONTEXT)]
        yield f"`{' '.join([*words, *placed])}`", summary, " ".join(f"`{name}`" for name in options)
    for name in (name for name in command if not name.startswith("-")):
        yield from _commands(command[name], [*words, name], _first_paragraph(command[name].help))


def _first_paragraph(text):
    return " ".join(inspect.cleandoc(text or "").split("\n\n")[0].split())


def _table(title, headings, rows):
    lines = [f"| {' | '.join(row)} |" for row in (headings, ["---"] * len(headings), *rows)]
    return f"\n### {title}\n\n" + "\n".join(lines) + "\n"


def render():
    parts = [_COMMANDS]
    for title, commands in COMMANDS.items():
        rows = [row for name, _, summary in commands for row in _commands(app[name], [name], summary)]
        parts.append(_table(title, ["Command", "Does", "Options"], rows))
    parts.append(_ROUTES)
    for title, routes in ROUTES.items():
        rows = [(f"`{method} {path}`", _first_paragraph(does.__doc__)) for method, path, does in routes]
        parts.append(_table(title, ["Route", "Does"], rows))
    parts.append(_CANDIDATES)
    for title, reasons in (("Why a candidate is rejected", Reason), ("Why it is queued", Hold)):
        parts.append(
            _table(title, ["Reason", "Means"], [(f"`{each}`", EXPLANATIONS[each]) for each in reasons])
        )
    return "".join(parts)


if __name__ == "__main__":
    PATH.write_text(render(), "utf-8")
