"""Stand-ins for `claude` and `codex` that print what a test scripts, in the real programs' formats."""

import json
import sys

_PROGRAM = """\
import json, os, sys, time
from pathlib import Path

here, arguments = Path(__file__).parent, sys.argv[1:]
if arguments == ["features", "list"]:
    sys.exit(print((here / "features").read_text()))
call = {"arguments": arguments, "stdin": sys.stdin.read(), "folder": os.getcwd(), "files": os.listdir()}
script = json.loads((here / "script").read_text())
if script["hang"] and os.fork():  # As Codex's launcher does, it leaves the work to a child.
    os.wait()
with (here / "calls").open("a") as log:
    print(json.dumps(call | {"pid": os.getpid(), "environment": dict(os.environ)}), file=log)
if url := script["relay"]:
    import http.client

    prompt = Path(next(a for a in arguments if a.startswith("--system-prompt-file=")).partition("=")[2]).read_text()
    texts = prompt, json.loads(call["stdin"])["message"]["content"]
    body = {"model": "fake", "messages": [{"content": text} for text in texts]}
    connection = http.client.HTTPConnection(url.split("/")[2])
    connection.request("POST", "/v1/chat/completions", json.dumps(body))
    reply = json.load(connection.getresponse())["choices"][0]["message"]["content"]
    script["events"] = [{"type": "result", "result": reply, "usage": {"input_tokens": 100, "output_tokens": 7}}]
time.sleep(60 * script["hang"])
print("A wrapper's greeting", *map(json.dumps, script["events"]), sep="\\n")
"""
FEATURES = "hooks stable true\nshell_tool stable true\nnew_tool under development false\nold removed true"


class FakeCli:
    def __init__(self, folder, name):
        self.folder, self.name = folder, name
        self.program = folder / {"claude-code": "claude", "codex": "codex"}[name]
        folder.mkdir()
        self.program.write_text(f"#!{sys.executable} -S\n{_PROGRAM}")
        self.program.chmod(0o700)
        (folder / "features").write_text(FEATURES)
        (folder / "calls").touch()

    def prints(self, *events, hang=False, relay=None):
        (self.folder / "script").write_text(json.dumps({"events": events, "hang": hang, "relay": relay}))

    def replies(self, text, *before):
        usage = {"input_tokens": 100, "output_tokens": 7}
        if self.name == "codex":
            message = {"type": "item.completed", "item": {"type": "agent_message", "text": text}}
            self.prints(*before, message, {"type": "turn.completed", "usage": usage})
        else:
            self.prints(*before, {"type": "result", "is_error": False, "result": text, "usage": usage})

    def answers_as(self, model):
        """Has Claude Code's stand-in pass each question to a `ScriptedModel`."""
        self.prints(relay=model.url)

    def reaches_its_limit(self):
        if self.name == "codex":
            self.prints({"type": "turn.failed", "error": {"message": "You’ve hit your usage limit."}})
        else:
            self.prints({"type": "result", "is_error": True, "api_error": "usage_limit_reached"})

    def is_signed_out(self):
        if self.name == "codex":
            self.prints({"type": "turn.failed", "error": {"message": "unexpected status 401 Unauthorized"}})
        else:
            error = {"type": "assistant", "error": "authentication_failed"}
            self.prints(error, {"type": "result", "is_error": True})

    @property
    def calls(self):
        return [json.loads(line) for line in (self.folder / "calls").read_text().split("\n")[:-1]]
