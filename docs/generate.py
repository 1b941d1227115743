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

Look up a [command](#commands), a [REST route](#rest), or why a statement was
[rejected](#why-a-candidate-is-rejected) or [queued](#why-it-is-queued).
Settings are in [Configuration](configuration.md).

## Commands

```sh
slowwave recall --help    # explains each option
slowwave list --json      # one JSON object on stdout, with progress on stderr
```

Every command that reports something takes `--json`. `--tenant` defaults to `default`. The exit status is 0 on success,
1 if something failed, and 2 for wrong usage.

In the tables, CONTEXT stands for `--user`, `--project`, `--case`, `--agent`, `--team` and `--workspace`.
"""
_ROUTES = """
## REST

With [a server and a key](operating.md#serve):

```sh
curl http://127.0.0.1:8750/api/v1/recall -H "Authorization: Bearer $KEY" -H "Content-Type: application/json" \\
  -d '{"user": "ana", "query": "charts"}'
```

- The routes below are under `/api/v1`, and `/api/v1/openapi.json` describes every field.
- The key fixes the tenant. An operator's or a reviewer's key chooses one with `?tenant=`.
- An error comes as `{"detail": CAUSE}`.
- If a list has a `next`, pass it as `after` to get the next page.
- `GET /healthz` and `/readyz` are at the root, and need no key. `GET /metrics` there needs an operator's. See
  [Monitoring](monitoring.md).
"""
_CANDIDATES = """
## Candidates

To use an extractor of your own, store the sessions with `slowwave ingest`. Then write what it found to a file, one
*candidate* memory a line, and run `slowwave propose FILE`:

```json
{"tenant": "acme", "session": "s1", "kind": "preference", "text": "Prefers tables to charts.", "scope": "user", \
"evidence": [{"turn": "m1", "quote": "I prefer tables to charts."}]}
```

| Field | Holds |
| --- | --- |
| `kind` | `fact`, `preference`, `episode` or `procedure` |
| `text` | Up to 2,000 characters |
| `scope` | `user` (the default), `project`, `case`, `agent`, `team`, `workspace` or `organization` |
| `user` | The session's user. Needed only if two users have a session of that id |

`scope` is only a level: which project or team it means comes from the session.

Your candidates are validated like any others. Each result has an `outcome` (`published`, `merged`, `queued` or
`rejected`), a `reason`, and an `id` for `slowwave why`. The command exits with 1 only if a line is malformed.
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
