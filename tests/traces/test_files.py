import gzip
import io
import json
import os
import zipfile

import pytest
import zstandard

from slowwave.traces import limits
from slowwave.traces.files import walk
from slowwave.traces.formats.registry import is_personal
from tests.traces.samples import TEXT, TYPED, everything, lines, problems, said, sessions, user


def zipped(**members):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(f"export/{name}.json", text)
    return data.getvalue()


def chats(count):
    return [{"id": n, "messages": [user(f"Note {n} " + "é" * 90)]} for n in range(count)]


SAVED = {
    "byte-order mark": lambda records: "\ufeff" + lines(records),
    "utf-16": lambda records: lines(records).encode("utf-16"),
    "crlf and blank lines": lambda records: "\r\n" + lines(records).replace("\n", "\r\n \r\n"),
    "no last newline": lambda records: lines(records).rstrip(),
    "one-line array": json.dumps,
    "pretty array": lambda records: json.dumps(records, indent=2),
    "pretty records": lambda records: "\n".join(json.dumps(record, indent=2) for record in records),
    "sorted keys": lambda records: json.dumps(records, sort_keys=True),
    "role in capitals": lambda records: lines(records).replace('"role": "user"', '"role": "USER"'),
    "epoch": lambda records: lines(records).replace('"2026-03-01T10:00:00Z"', "1772359200"),
    "epoch in ms": lambda records: lines(records).replace('"2026-03-01T10:00:00Z"', "1772359200000"),
    "no zone": lambda records: lines(records).replace("T10:00:00Z", " 10:00:00"),
    "other zone": lambda records: lines(records).replace("T10:00:00Z", "T12:00:00+02:00"),
    "gzip": lambda records: gzip.compress(lines(records).encode()),
    "zstandard": lambda records: zstandard.compress(lines(records).encode()),
    "zip": lambda records: zipped(user='{"email": "a@example.com"}', conversations=json.dumps(records)),
}


@pytest.mark.parametrize("format", TEXT)
def test_each_format_is_detected_and_only_typed_words_are_human(load, format):
    [session] = load(TEXT[format])
    assert (session.format, said(session), session.user, session.tenant) == (format, [TYPED], None, None)
    assert len(session.turns) > 1


@pytest.mark.parametrize("way", SAVED)
def test_files_as_people_save_them_read_like_clean_ones(load, way):
    for records in TEXT.values():
        found = [session.model_copy(update={"utc_offset": 0}) for session in load(SAVED[way](records))]
        assert found == load(records)


def test_public_traces_are_read_as_labelled(shared_data):
    for expected in json.loads((shared_data / "traces/expected.json").read_text()):
        found = sessions(shared_data / "traces" / expected["file"])
        typed = "\0".join(said(*found))
        assert [session.format for session in found] == [expected["format"]] * expected["sessions"]
        assert [text for text in expected["user_said"] if text not in typed] == []
        assert [text for text in expected["not_user"] if text in typed] == []


def test_personal_formats_are_those_of_one_persons_own_files():
    assert is_personal("claude-code") and is_personal("opencode") and not is_personal("plain-chat")


@pytest.mark.parametrize(
    "damage", ['{"messages": [{"role": "us', "secret words", '{"messages":', "[1, 2", "7"]
)
@pytest.mark.parametrize("line", [1, 2500])
def test_a_corrupt_line_is_named_and_the_rest_are_read(save, damage, line):
    rows = lines(chats(3000)).splitlines()
    rows[line - 1] = damage
    found = everything(path := save("\n".join(rows)))
    assert len(said(*found)) == 2999
    assert {(p.path, p.line, p.skipped) for p in problems(found)} == {(str(path), line, False)}
    assert "secret" not in problems(found)[0].message


def test_an_array_is_streamed_across_many_buffers(load):
    assert len(load(json.dumps(chats(6000), ensure_ascii=False))) == 6000


def test_a_last_line_being_written_is_deferred_wherever_it_is_cut(save):
    whole, last = (
        lines(chats(1)).encode(),
        json.dumps({"messages": [user("né")], "x": [True, 1.5]}, ensure_ascii=False),
    )
    for cut in range(1, len(last.encode())):
        found = everything(save(whole + last.encode()[:cut]))
        assert (len(said(*found)), [(p.line, p.skipped) for p in problems(found)]) == (1, [(2, True)])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (json.dumps(chats(3))[:-40], "ends in the middle"),
        (gzip.compress(lines(chats(3)).encode())[:-20], "compressed data is damaged"),
        ('{"messages": [{"role": "user", "content": "café"}]}\n'.encode("cp1252"), "not UTF-8"),
        (b"", "no records"),
        ('{"messages": [],}', "not valid JSON"),
        (b"PK\x03\x04 and no more", "damaged"),
        (b"SQLite format 3\0" + b"x" * 200, "database cannot be read"),
        ('{"messages": ' + "[" * 300 + "]" * 300 + "}\n", "nested more than 200"),
        ("[" * 100_000, "nested more than 200"),
        (gzip.compress(b" " * 20_000_000), "expands to more than"),
        (zipped(conversations=" " * 20_000_000), "expands to more than"),
    ],
    ids=lambda value: value[:20] if len(value) < 30 else "",
)
def test_a_bad_file_gets_a_message_that_names_the_cause(save, content, cause):
    [problem] = problems(everything(save(content)))
    assert cause in problem.message
    assert not problem.skipped


def test_a_record_past_the_size_limit_is_refused_and_the_next_is_read(save, monkeypatch):
    monkeypatch.setattr(limits, "RECORD_CHARACTERS", 2**20)
    found = everything(save([*chats(1), {"messages": [user("x" * 2**22)]}, {"messages": [user(TYPED)]}]))
    assert said(*found)[1:] == [TYPED]
    assert [(p.line, "larger than" in p.message) for p in problems(found)] == [(2, True)]


def test_an_unknown_file_is_skipped_in_a_folder_and_a_fault_when_named(save, tmp_path):
    save(TEXT["codex"], "rollout.txt")
    save(bytes(range(256)), "photo.png")
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "loop").symlink_to(tmp_path)
    settings = save('{"theme": "dark"}', "settings.json")
    found = everything(tmp_path)
    assert (said(*found), [p.skipped for p in problems(found)]) == ([TYPED], [True] * 4)
    assert [p.skipped for path in (settings, tmp_path / "absent") for p in everything(path)] == [False, False]


def test_a_stamp_changes_with_the_file_and_with_its_log(save, tmp_path):
    def stamp():
        [file] = walk(tmp_path)
        assert file.stamp == next(walk(file.path)).stamp
        assert (file.named, next(walk(file.path)).named) == (False, True)
        return file.stamp

    save("a", "chat.db")
    first = stamp()
    save("", "chat.db-wal")
    assert stamp() == first
    save("rows", "chat.db-wal")
    second = stamp()
    save("ab", "chat.db")
    assert len({first, second, stamp()}) == 3
