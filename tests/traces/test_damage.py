"""No damaged file crashes a run or promotes text to human."""

import copy
import gzip
import io
import zipfile

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from tests.traces.samples import (
    PLANTED,
    TEXT,
    TYPED,
    agents_database,
    entering,
    everything,
    graph_database,
    lines,
    said,
    stored,
    user,
)

JUNK = [
    None,
    True,
    0,
    -1,
    1e308,
    10**30,
    float("nan"),
    "",
    "x",
    "\0",
    "\ud800",
    "x" * 2000,
    [],
    [[]],
    [None],
    {},
    {"a": {}},
]
EDITS = st.lists(
    st.tuples(st.floats(0, 1), st.integers(0, 12), st.binary(max_size=3)), min_size=1, max_size=4
)


def check(path, content):
    path.write_bytes(content)
    found = everything(path)
    assert not any(PLANTED[:12] in text for text in said(*found))
    assert all(item.model_dump_json() for item in found)


def edited(content, edits):
    for place, removed, inserted in edits:
        at = int(place * len(content))
        content = content[:at] + inserted + content[at + removed :]
    return content


def slots(value):
    keys = list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    return [slot for key in keys for slot in [(value, key), *slots(value[key])]]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("damage") / "trace"


@pytest.fixture(scope="module")
def binaries(path):
    text = lines(TEXT["plain-chat"]).encode()
    with zipfile.ZipFile(zipped := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(zipfile.ZipInfo("conversations.json"), text)
    output = {"type": "function_call_output", "call_id": "c", "output": PLANTED}
    steps = [entering("1", None, TYPED), ("2", "1", "loop", {}, [stored("human", PLANTED, "m2")])]
    databases = (
        agents_database(path.with_name("a"), [user(TYPED), output]),
        graph_database(path.with_name("g"), steps),
    )
    return [
        gzip.compress(text, mtime=0),
        zipped.getvalue(),
        *(database.read_bytes() for database in databases),
    ]


@pytest.mark.parametrize("format", TEXT)
@given(edits=EDITS, keep=st.floats(0.3, 2))
def test_damaged_bytes(path, format, edits, keep):
    sound = lines(TEXT[format]).encode()
    content = edited(sound, edits)
    if format == "cline":
        # Its first line names the format, and its second the tool. Without both, a sound plain chat is left.
        assume(set(sound.split(b"\n")[:2]) & set(content.split(b"\n")))
    check(path, content[: int(keep * len(content))])


@pytest.mark.parametrize("format", TEXT)
def test_bytes_missing_at_any_place(path, format):
    content = lines(TEXT[format]).encode()
    for at in range(len(content)):
        for missing in (1, 12):
            check(path, content[:at] + content[at + missing :])


@pytest.mark.parametrize("format", TEXT)
def test_any_value_of_the_wrong_type(path, format):
    records = copy.deepcopy(TEXT[format])
    for holder, key in slots(records):
        sound = holder[key]
        for holder[key] in JUNK:
            check(path, lines(records).encode())
        holder[key] = sound


@pytest.mark.parametrize("which", range(4))
@given(changes=st.lists(st.tuples(st.floats(0, 1, exclude_max=True), st.integers(0, 255)), max_size=4))
def test_damaged_archives_and_databases(path, binaries, which, changes):
    content = bytearray(binaries[which])
    used = [at for at, byte in enumerate(content) if byte]
    for place, byte in changes:
        content[used[int(place * len(used))]] = byte
    check(path, content)
