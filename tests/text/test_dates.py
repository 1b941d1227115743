from datetime import UTC, date, datetime

import pytest

from slowwave.text.dates import end_of, event_date
from tests.text.test_cues import table
from tests.world import chat

WEDNESDAY = datetime(2023, 5, 24, 10, tzinfo=UTC)


@pytest.mark.parametrize(
    ("said", "day"),
    table("""
    I adopted a cat yesterday. | 2023-05-23
    I arrived the day before yesterday. | 2023-05-22
    I start at Acme tomorrow. | 2023-05-25
    I moved three weeks ago. | 2023-05-03
    I ran a race last Friday. | 2023-05-19
    I fly to Rome on Friday. | 2023-05-26
    I married on June 3rd. | 2022-06-03
    Our renewal is on 3 March 2024. | 2024-03-03
    Ich bin gestern umgezogen. | 2023-05-23
    Ich habe vor zwei Tagen angefangen. | 2023-05-22
    J'ai déménagé hier. | 2023-05-23
    Me mudé hace 3 días. | 2023-05-21
    我昨天搬到了上海。 | 2023-05-23
    3日前に引っ越しました。 | 2023-05-21
    I may take a second job. | None
    Ich wohne hier. | None
    I swim every Friday. | None
    We use Python 3.11 on Monday.com boards. | None
    It is due on 31 February. | None
    """),
)
def test_a_date_resolves_against_the_time_of_speaking(said, day):
    assert str(event_date(said, WEDNESDAY)) == day


@pytest.mark.parametrize(
    ("said", "gone"),
    table("""
    I'm on leave until Friday. | 2023-05-27
    I'm based in Rome until June 30. | 2023-07-01
    I'm in Rome until the end of August. | 2023-09-01
    I'm on call for the next two weeks. | 2023-06-08
    Ich bin bis zum 3. Juni in Rom. | 2023-06-04
    Je suis à Rome jusqu'au 3 juin. | 2023-06-04
    Estoy en Roma hasta el 3 de junio. | 2023-06-04
    6月3日まで大阪にいます。 | 2023-06-04
    I'm on a juice fast this week. | 2023-05-29
    I am house-sitting this month. | 2023-06-01
    I'm acting manager this quarter. | 2023-07-01
    My rate is fixed until 2025. | 2026-01-01
    Q4 is November through January. | None
    I lived in Rome until March. | None
    I work Monday through Friday. | None
    Never merge until the tests pass. | None
    """),
)
def test_a_statement_with_an_end_date_expires_after_that_day(said, gone):
    end = end_of(said, WEDNESDAY)
    assert str(end and end.date()) == gone


def test_an_undated_session_resolves_only_full_dates():
    assert event_date("I moved yesterday.", None) is None
    assert event_date("I moved on 2021-04-05.", None) == date(2021, 4, 5)


def test_dates_resolve_on_the_persons_own_clock(world):
    world.consolidate(
        chat("I adopted a cat yesterday.", "I'm on leave until Friday.", at="2053-05-21T19:30-08:00")
    )
    found = {memory["text"]: memory for memory in world.memories()}
    assert found["I adopted a cat yesterday."]["event_date"] == "2053-05-20"
    assert found["I'm on leave until Friday."]["expires_at"] == "2053-05-24T08:00:00Z"
