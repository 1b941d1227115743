"""The list of commands. A command's module is imported only when it runs, which keeps `--help` quick."""

from cyclopts import App, CycloptsError, Group, Parameter, UnusedCliTokensError

from slowwave import __version__
from slowwave.errors import Usage

COMMANDS = {
    "Start here": [
        ("setup", "start.setup:setup", "Connect Claude Code and Codex."),
        ("demo", "start.demo:demo", "Run the whole job on bundled sessions."),
        (
            "consolidate",
            "start.consolidate:consolidate",
            "Ingest traces, then turn all that waits into memory.",
        ),
        ("recall", "memories.reading:recall", "Print the context block for a query."),
        ("review", "start.review:app", "See and decide proposals."),
        ("status", "start.status:status", "Show backlog, failures, last run and spend."),
    ],
    "Traces": [
        ("inspect", "traces.reading:inspect", "Show traces as they are read. Stores nothing."),
        ("ingest", "traces.reading:ingest", "Store sessions. Extracts nothing."),
        ("propose", "traces.propose:propose", "Validate and publish your own extractor's candidates."),
        ("sessions", "traces.sessions:app", "Assign, retry or forget sessions."),
    ],
    "Memories": [
        ("list", "memories.reading:list_memories", "List memories."),
        ("why", "memories.reading:why", "Show a memory's evidence, decisions and versions."),
        ("rejections", "memories.reading:rejections", "List rejected candidates with their reasons."),
        ("remember", "memories.writing:remember", "Write a memory."),
        ("record", "memories.writing:record", "Record an outcome or a fact, as a backend."),
        ("edit", "memories.writing:edit", "Change a memory."),
        ("confirm", "memories.writing:confirm", "State that a memory holds now."),
        ("retire", "memories.writing:retire", "Take a memory out of use."),
        ("settle", "memories.writing:settle", "Decide between two memories that may conflict."),
        ("conflicts", "memories.knowledge:conflicts", "List memories that may conflict."),
        ("skills", "memories.skills:app", "List, show, roll back and retire skills."),
        ("knowledge", "memories.knowledge:app", "Write or import canonical knowledge."),
        ("forget", "memories.writing:forget", "Delete a memory for good."),
        ("pause", "memories.writing:pause", "Stop storing and recalling for a user."),
        ("resume", "memories.writing:resume", "End a pause."),
    ],
    "Harnesses": [
        ("hooks", "harnesses.hooks:hooks", "Print the configuration for Claude Code or Codex."),
        ("mcp", "harnesses.mcp:mcp", "Serve read-only MCP tools on standard input and output."),
        ("export", "harnesses.export:export", "Write memories as Markdown files and skills."),
        ("exports", "harnesses.export:exports", "List the folders that are kept up to date."),
    ],
    "Lifecycle": [
        ("users", "lifecycle.data:users", "List the users of a tenant."),
        ("erase", "lifecycle.erase:erase", "Remove a person or a tenant from every layer."),
        (
            "data",
            "lifecycle.data:app",
            "Export a person's data. Import that, or Mem0's, Claude Code's or Codex's.",
        ),
        ("replay", "lifecycle.replay:app", "Try another model on the stored sessions."),
        ("maintain", "lifecycle.maintenance:maintain", "Apply retention and compact the index."),
        ("backup", "lifecycle.maintenance:backup", "Write a backup, while serving."),
        ("restore", "lifecycle.maintenance:restore", "Go back to a backup. What was erased stays erased."),
    ],
    "Operating": [
        ("init", "operating.init:init", "Write a commented slowwave.toml."),
        ("sources", "operating.sources:app", "Show what the configured sources cover."),
        ("doctor", "operating.doctor:doctor", "Check configuration, model, sources, store and schedule."),
        (
            "up",
            "operating.serving:up",
            "Run the server with Prefect: every night, and after each posted session.",
        ),
        ("serve", "operating.serving:serve", "Run the server: REST, MCP and the review pages."),
        ("worker", "operating.serving:worker", "Run a worker of the Prefect work pool."),
        ("runs", "operating.runs:runs", "Show what the runs did, night by night."),
        ("stop", "operating.serving:stop", "Stop a background server."),
        ("keys", "operating.access:keys", "Create, list and revoke keys."),
        ("grants", "operating.access:grants", "Give and take back roles in scopes."),
        ("audit", "operating.audit:app", "Read and verify the audit log."),
        ("eval", "operating.eval:evaluate", "Score a model on labelled cases, or compare two."),
    ],
}

app = App(
    name="slowwave",
    help="Turns finished AI-agent sessions into memory that can be trusted.",
    version=__version__,
    help_format="plaintext",
    help_formatter="plain",
    default_parameter=Parameter(negative=()),
    result_action="return_none",
)
for order, (title, commands) in enumerate(COMMANDS.items()):
    group = Group(title, sort_key=order)
    for name, target, summary in commands:
        app.command(f"slowwave.cli.{target}", name=name, help=summary, group=group)


def run(arguments: list[str]) -> None:
    """Run a command. The parser's refusals are raised as `Usage`, to be reported like any other error."""
    if arguments[:1] == ["help"]:
        arguments = [*arguments[1:], "--help"]
    try:
        app(arguments, print_error=False, exit_on_error=False)
    except UnusedCliTokensError as error:
        surplus = " ".join(error.unused_tokens or ())
        raise Usage(f"Too many arguments: {surplus}. Put a text of several words in quotes.") from None
    except CycloptsError as error:
        raise Usage(str(error)) from None
