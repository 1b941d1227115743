import time

import pytest

from slowwave.records.candidate import Request
from slowwave.records.session import Author, Turn
from slowwave.text.cues import off_the_record, requested


def table(rows):
    return [tuple(cell.strip() for cell in row.split("|")) for row in rows.strip().splitlines()]


@pytest.mark.parametrize(
    ("sentence", "rest"),
    table("""
    Remember that the API uses cursor pagination. | the API uses cursor pagination
    Note for later: staging is reset on Sundays | staging is reset on Sundays
    Save to memory: blue is 0x1F | blue is 0x1F
    oh and please remember I'm off on Fridays | I'm off on Fridays
    Can you remember that my desk is 4B? | my desk is 4B
    Remember for next time - ssh to the bastion first. | ssh to the bastion first
    The gate sticks in winter, remember that. | The gate sticks in winter
    Remember this: |
    Merk dir, dass wir freitags nicht deployen. | wir freitags nicht deployen
    Souviens-toi qu’Anne valide les devis. | Anne valide les devis
    Recuerda que cierro a las seis. | cierro a las seis
    Lembre-se de que eu moro no Porto. | eu moro no Porto
    Ricorda che lavoro di notte. | lavoro di notte
    Onthoud dat ik links schrijf. | ik links schrijf
    Kom ihåg att jag bor i Lund. | jag bor i Lund
    Zapamiętaj, że mam psa. | mam psa
    Запомни, что я живу в Казани. | я живу в Казани
    Şunu hatırla: toplantı salı günü. | toplantı salı günü
    تذكر أن المكتب يغلق مبكرا | المكتب يغلق مبكرا
    याद रखो कि मैं पुणे में रहता हूँ। | मैं पुणे में रहता हूँ
    请记住这个：周会在周二。 | 周会在周二
    会議は火曜日だと覚えておいてください。 | 会議は火曜日だ
    회의는 화요일이라는 걸 기억해 줘. | 회의는 화요일이라는 걸
    """),
)
def test_a_request_to_remember_gives_what_follows_the_cue(sentence, rest):
    assert requested(sentence) == (Request.REMEMBER, rest)


@pytest.mark.parametrize(
    ("sentence", "rest"),
    table("""
    Forget that I live in Ghent. | I live in Ghent
    Please forget what I told you about my boat, it's private. | my boat
    Could you delete my employer from your memory? | my employer
    Erase that from your memory. |
    Vergiss, dass ich in Ulm wohne. | ich in Ulm wohne
    Olvida que tengo un gato. | tengo un gato
    忘记我住在苏州。 | 我住在苏州
    """),
)
def test_a_request_to_forget_gives_what_is_to_be_forgotten(sentence, rest):
    assert requested(sentence) == (Request.FORGET, rest)


@pytest.mark.parametrize(
    "sentence",
    [
        "",
        "and remember to use pagination",
        "forget about that bug",
        "Forget that approach, use a queue.",
        "forget it",
        "I can't remember that",
        "Remember that bug we had last week?",
        "Do you remember that I moved?",
        "Don't forget that I live in Ghent.",
        "Remove the buffer from memory.",
        "Add a remember me checkbox.",
    ],
)
def test_the_same_words_in_passing_are_no_request(sentence):
    assert requested(sentence) is None


@pytest.mark.parametrize(
    ("said", "hidden"),
    [
        ("Off the record, I am looking for another job.", {2}),
        ("off the record I am looking for another job", {2}),
        ("I am looking for another job but keep this off the record", {2}),
        ("I am looking for another job. Please don't remember that.", {2}),
        ("Unter uns: ich suche eine neue Stelle.", {2}),
        ("これはオフレコですが、転職を考えています。", {2}),
        ("Не для записи: я ищу работу.", {2}),
        ("Off the record: I'm gay.", {2}),
        ("Oops, that was off the record. Now fix the failing test.", {0, 2}),
        ("Can I tell you something off the record?", {2, 4}),
        ("This is off the record.", {0, 2, 4}),
        ("Take the email field off the record.", set()),
        ("Don't store this in the database.", set()),
        ("I don't remember that.", set()),
        ("Fix this:\n```\n# Off the record, this is a hack.\n```", set()),
    ],
)
def test_off_the_record_takes_the_turn_that_asks_and_the_one_that_it_means(said, hidden):
    texts = ["I paint.", "This is off the record.", said, "Fine.", "I sing."]
    turns = [
        Turn(id=str(n), author=Author.ASSISTANT if n % 2 else Author.HUMAN, text=text)
        for n, text in enumerate(texts)
    ]
    assert off_the_record(turns) == hidden


@pytest.mark.parametrize("mark", ["-", " ", ", "])
def test_a_long_run_of_marks_takes_no_time(mark):
    started = time.process_time()
    assert requested(f"note{mark * 2000}x") is None
    assert time.process_time() - started < 2
