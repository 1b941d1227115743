"""Takes what a harness wrapped around a prompt out of a human turn.

`markers` decides how a message is split into turns, and so their ids. This changes only a turn's author or text.
"""

import re

from slowwave.records.session import Author, Turn

CLINE_RESULT = re.compile(r"\[(\w+)(?: (?:for|to|in) (.{0,2000}?))?\] Result:", re.S)
"""The line with which Cline and Roo announce that a tool's result follows."""
_ASKING_TOOLS = ("attempt_completion", "ask_followup_question", "plan_mode_respond", "plan_mode_response")
_ANSWER = re.compile(r"<(feedback|answer|user_message)>(.*?)(?:</\1>|\Z)", re.S)
_PROMPT = re.compile(
    r"(?:\A\s*<(?=task>|user_(?:input|message)\b)|^<(?=user_query>))(\w+)[^<>]{0,100}>(.*?)(?:</\1>|\Z)",
    re.S | re.M,
)
_CANNED = re.compile(
    r"Generate a file named AGENTS\.md that serves as|Please analyze this codebase and create an? (?:AGENTS|CLAUDE)\.md"
    r"|Review the current code changes \(staged, unstaged"
    r"|Review the code changes (?:against the base branch '|introduced by commit )"
    r"|\[(?:TASK RESUMPTION|SYSTEM|Inter-session message|cron:[^\]]*|Subagent Context|OpenClaw [\w ]+)\]"
    r"|\[ERROR\] You did not use a tool|The user approved switching to act mode|<state_snapshot>"
    r"|Read HEARTBEAT\.md if it exists|A new session was started via /new|Pre-compaction memory flush"
)
_CHANNELS = (
    "WebChat|WhatsApp|Telegram|Signal|Slack|Discord|Google Chat|iMessage|Teams|Matrix|Zalo|BlueBubbles"
)
_CONTEXT = re.compile(
    rf"""^\[Chat\ messages\ since\ your\ last\ reply(?s:.*?)(?:\[Current\ message[^\]\n]*\]|\Z)
    | ^\[(?-x:{_CHANNELS}|Mon|Tue|Wed|Thu|Fri|Sat|Sun)\ (?=[^\]\n]{{0,300}}(?:id:|\+\d|\d\d-\d\d))[^\]\n]{{1,300}}\]\ *
    | ^\[(?:message_id|from):\ [^\]\n]{{1,200}}\]$ | ^System:\ \[\d{{4}}-.*
    | ^[\w ,()]{{1,60}}(?:\(untrusted[\w ,]{{0,60}}\):|:\ ⟦[\w:]+⟧)\n(?s:```json.*?(?:\n```|\Z)|.*?(?:\n\n|\Z))
    | ^<(file|mode_notice|active_memory_plugin)(?:\ name="[^"\n]*")?>(?s:.*?)(?:</\1>|\Z)
    | ^---\ Content\ from\ referenced\ files\ ---(?s:.*)""",
    re.M | re.VERBOSE,
)


def typed_text(text: str, before: list[Turn]) -> str:
    """Return the part of a human turn that the person typed. `before` has the earlier turns of its message."""
    for opening in (*(turn.text for turn in before if turn.author is Author.TOOL), text):
        if header := CLINE_RESULT.match(opening):
            return answer_in(header[1], text)
    if before and before[-1].text.endswith("</task-notification>"):
        text = text.partition("\n\n")[2]  # The line after the notification says where its output is.
    if prompts := _PROMPT.findall(text):
        text = prompts[0][1].strip()
    if (bare := _CONTEXT.sub("", text)) != text:
        text = bare.strip()
    return "" if _CANNED.match(text.lstrip()) else text


def answer_in(tool: str | None, result: str) -> str:
    """Return the person's words in a result of Cline or Roo. Only a tool that asks them can hold any."""
    answer = _ANSWER.search(result) if tool in _ASKING_TOOLS else None
    return answer[2].strip() if answer else ""
