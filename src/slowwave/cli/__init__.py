"""The command line. Commands only translate: every rule runs in the server."""

import io
import json
import os
import sys

from slowwave.errors import SlowwaveError, Unauthenticated, Usage


def main(arguments: list[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    if arguments[:1] == ["hook"]:  # An agent waits for this, so it skips the parser and all that it imports.
        from slowwave.harnesses.hooks import run_hook

        run_hook(arguments[1:])
        return
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # A terminal may lack the characters of a memory.
    try:
        from slowwave.cli.commands import run

        run(arguments)
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:  # The reader, such as `head`, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (SlowwaveError, OSError) as error:
        from slowwave.cli.output import warn

        message = _cause(error)
        warn(f"Error: {message}")
        if "--json" in arguments:
            print(json.dumps({"error": message}))
        sys.exit(2 if isinstance(error, Usage) else 1)


def _cause(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    if isinstance(error, Unauthenticated):
        return f"SLOWWAVE_KEY was not accepted. {error}"
    return str(error)
