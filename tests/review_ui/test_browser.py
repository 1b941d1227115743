import json
import time

from playwright.sync_api import expect

from tests.world import candidate, chat, cli, texts

RULE = "Always run the migration check with {} replicas from now on."
JOKE = "Always sign comments with a pirate name."

OLD, NEW = "Always keep the logs for 30 days.", "Always keep the logs for 7 days."
UNLIKE = [JOKE, OLD, "Never deploy on Fridays.", "Write dates in ISO format."]
PHONE = {"viewport": {"width": 390, "height": 760}, "has_touch": True}

expect.set_options(timeout=30_000)


def link():
    return cli("review", "open").out.strip()


def press(page, key):
    """Press a key once the page takes decisions again."""
    expect(page.locator("[data-decides]:disabled")).to_have_count(0)
    page.keyboard.press(key)


def click(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def propose(world, text, **context):
    return world.say(text, kind="procedure", **context)["id"]


def told(page, words):
    expect(page.locator(".notices")).to_contain_text(words)
    page.wait_for_load_state()


def exported(world):
    assert cli("export", world.folder / "out", "--user", "ana").status == 0
    [skill] = (world.folder / "out").rglob("SKILL.md")
    return skill.read_text()


def test_a_reviewer_signs_in_edits_approves_rolls_back_and_rejects(world, tab):
    world.client.post(f"/proposals/{propose(world, RULE.format(2), at='2026-01-01')}/approve")
    propose(world, RULE.format(3))
    joke = propose(world, JOKE)
    world.grant("reviewer", "vera", "editor")
    page = tab()
    page.get_by_label("Your key").fill(world.key("reviewer", "vera")["key"])
    page.get_by_role("button", name="Sign in").click()
    expect(page.locator(".diff ins")).to_have_text("3")
    expect(page.locator("mark")).to_have_text(RULE.format(3))

    page.get_by_role("button", name="Edit or rescope").click()
    page.locator("textarea").fill(RULE.format(5))
    page.get_by_label("Next version of").select_option(label=RULE.format(2))
    page.keyboard.press("Control+Enter")
    told(page, "Approved")
    assert texts(world.recall("migration check")["memories"]) == [RULE.format(5)]
    assert "5 replicas" in exported(world)

    page.keyboard.press("r")
    page.keyboard.type("Not meant seriously\n")
    told(page, "Rejected")
    assert world.memory(joke)["events"][-1]["reason"] == "Not meant seriously"
    expect(page.get_by_text("Nothing waits for review")).to_be_visible()

    page.keyboard.press("2")
    page.get_by_text("always-run-the-migration-check").click()
    page.get_by_role("button", name="Roll back to 1").click()
    told(page, "Rolled back")
    assert texts(world.recall("migration check")["memories"]) == [RULE.format(2)]
    assert "2 replicas" in exported(world) and "5 replicas" not in exported(world)


def test_html_in_a_trace_shows_as_text(world, tab):
    markup = "<img src=x onerror=alert(1)><script>alert(2)</script>"
    rule = "Always wrap table headings in <b> tags before publishing."
    session = chat(("tool", markup), rule, user='"><i>ana', project="</textarea><u>p")
    world.ingest(session)
    world.propose(candidate(session, turn=1, kind="procedure"))
    page = tab(link())
    expect(page.locator(".untrusted .text")).to_have_text(markup)
    expect(page.locator("h1")).to_have_text(rule)
    assert page.locator("main :is(img, script, i, u), .text b").count() == 0


def test_two_reviewers_racing_make_one_decision(world, tab):
    id = propose(world, JOKE)
    first, second = tab(link()), tab(link())
    second.keyboard.press("r")
    second.keyboard.type("No")
    first.keyboard.press("a")
    second.keyboard.press("Enter")
    for page in (first, second):
        expect(page.locator(".notice")).to_have_count(1)
    assert sorted(page.get_by_role("alert").count() for page in (first, second)) == [0, 1]
    assert (
        len([event for event in world.memory(id)["events"] if event["action"] in ("approved", "rejected")])
        == 1
    )


def test_the_keyboard_moves_selects_a_group_and_decides_it(world, tab):
    for _ in range(3):
        propose(world, RULE.format(2))
    for user in ("ana", "rui"):
        propose(world, JOKE, user=user)
    page = tab(link())
    page.keyboard.press("j")
    expect(page.locator("h1")).to_have_text(JOKE)
    page.keyboard.press("X")
    page.keyboard.press("r")
    page.keyboard.type("A joke\n")
    told(page, "Rejected 2 proposals")
    page.keyboard.press("x")
    page.keyboard.press("e")
    page.keyboard.type("billing\n")
    told(page, "Approved")
    assert [(m["text"], m["scope"]["project"]) for m in world.memories()] == [(RULE.format(2), "billing")]


def test_a_refused_edit_keeps_what_was_typed(world, tab):
    id = propose(world, JOKE)
    page = tab(link(), **PHONE)
    page.keyboard.press("a")  # A narrow page shows only the list, so this decides nothing.
    page.get_by_role("link", name=JOKE).click()
    page.get_by_role("button", name="Edit or rescope").click()
    page.locator("textarea").fill("Always sign comments.")
    world.client.post(f"/proposals/{id}/defer")
    page.get_by_role("button", name="Save and approve").click()
    told(page, "changed after you saw it")
    expect(page.locator("textarea")).to_have_value("Always sign comments.")
    expect(page.locator("textarea")).to_be_visible()


def test_one_key_makes_a_next_version_and_undo_puts_the_earlier_one_back(world, tab):
    world.client.approve(propose(world, OLD, at="2026-01-01"))
    propose(world, NEW)
    page = tab(link())
    expect(page.locator(".entry")).to_contain_text("may contradict one in use")
    page.keyboard.press("n")
    told(page, "Approved")
    assert texts(world.memories()) == [NEW]
    click(page, "Undo")
    told(page, "Reopened")
    assert texts(world.memories()) == [OLD]
    press(page, "a")
    told(page, "Approved")
    page.get_by_role("link", name="Recent").click()
    click(page, "Take the approval back")
    told(page, "Reopened")
    assert texts(world.proposals()) == [NEW]


def test_widening_queries_an_unknown_team_and_shows_what_it_meets_there(world, tab):
    world.client.approve(propose(world, OLD, user="rui", team="ops"), place={"scope": "team", "team": "ops"})
    propose(world, NEW)
    page = tab(link())
    page.keyboard.press("e")
    page.get_by_label("Reaches").last.select_option("team")
    page.get_by_label("Which team").fill("opps")
    click(page, "Save and approve")
    told(page, "Did you mean 'ops'?")
    page.get_by_label("Which team").fill("ops")
    click(page, "Save and approve")
    expect(page.locator("#edit del")).to_have_text("30")
    assert texts(world.memories()) == [OLD]
    page.get_by_label("Replace this").check()
    click(page, "Save and approve")
    told(page, "Approved for team ops")
    assert texts(world.memories()) == [NEW]


def test_a_second_click_and_typing_on_a_slow_link_decide_nothing(world, tab):
    for text in UNLIKE:
        propose(world, text)
    page = tab(link())
    page.add_init_script(  # The worst case: the second click comes just as the next proposal is there.
        """addEventListener("DOMContentLoaded", () => document.querySelector(".notice")
            ?.textContent.includes("Approved") && document.querySelector(".decide .primary").click())"""
    )
    click(page, "Approve")
    told(page, "Approved")
    expect(page.locator("[data-decides]:disabled")).to_have_count(0)
    assert len(world.memories()) == 1

    held = []
    page.route("**/queue/*", lambda route: held.append(route))
    page.keyboard.type("jrToo v")
    while not held:
        page.wait_for_timeout(20)
    held[0].continue_()
    expect(page.locator("#reject [name=reason]")).to_have_value("Too v")
    page.keyboard.type("ague\n")
    told(page, "Rejected")
    page.keyboard.type("Too vague, as ever")
    [rejected] = world.proposals(status="rejected")
    assert (rejected["events"][-1]["reason"], len(world.memories()), len(world.proposals())) == (
        "Too vague",
        1,
        2,
    )


def test_the_cursor_keeps_its_place_and_a_refused_bulk_form_its_selection(world, tab):
    for text in UNLIKE:
        propose(world, text)
    page = tab(link())
    page.get_by_role("link", name=UNLIKE[3]).click()
    expect(page.locator("h1")).to_have_text(UNLIKE[3])
    page.keyboard.press("d")
    told(page, "Deferred")
    expect(page.locator("h1")).to_have_text(UNLIKE[2])
    page.keyboard.type("xr\n")
    told(page, "needs a reason")
    expect(page.get_by_text("1 selected")).to_be_visible()
    page.keyboard.type("No\n")
    told(page, "Rejected")
    expect(page.locator("h1")).to_have_text(UNLIKE[1])


def test_on_a_phone_controls_are_large_and_a_selection_survives_reading(world, tab):
    for text in UNLIKE[:2]:
        propose(world, text)
    page = tab(link(), **PHONE)
    page.get_by_label("Select", exact=True).first.check()
    page.get_by_role("link", name=OLD).click()
    page.get_by_role("link", name="← Queue").click()
    expect(page.get_by_text("1 selected")).to_be_visible()
    small = """controls => controls.filter(each => each.checkVisibility()).map(each => each.closest("label") ?? each)
        .filter(each => Math.min(each.offsetWidth, each.offsetHeight) < 44).map(each => each.outerHTML)"""
    for path in (
        "queue",
        f"queue?id={world.proposals()[0]['id']}",
        "memories",
        "people",
        "runs",
        "audit",
        "ask",
    ):
        page.goto(path)
        assert page.locator("button, .button, input, select, nav a, a.row").evaluate_all(small) == []
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
    click(page, "Sign out")
    expect(page.get_by_label("Your key")).to_be_visible()


def test_a_person_adds_dates_pauses_exports_and_erases(world, tab):
    world.configure('[schedule]\ntimezone = "Asia/Tokyo"')
    page = tab("memories", timezone_id="America/Lima")
    page.get_by_label("Your key").fill(world.key("user", "ana")["key"])
    click(page, "Sign in")
    click(page, "Add")
    page.locator("textarea").fill("I live in Ghent.")
    click(page, "Remember it")
    told(page, "Remembered")
    click(page, "Edit")
    page.get_by_label("Holds until").fill("2999-05-01")
    page.locator("textarea").fill("I have diabetes.")
    click(page, "Save")
    told(page, "is rated confidential")
    expect(page.locator("main")).to_contain_text("until 2999-05-01")
    [memory] = world.memories()
    assert memory["expires_at"].startswith("2999-05-01T14:59")
    hour = (int(memory["events"][-1]["at"][11:13]) + 9) % 24
    expect(page.locator(".timeline time").first).to_contain_text(f" {hour:02}:")

    page.get_by_role("link", name="My data").click()
    click(page, "Pause")
    told(page, "Paused")
    assert "paused" in world.recall("diabetes")["note"]
    with page.expect_download() as download:
        page.get_by_role("link", name="Export").click()
    assert texts(json.loads(download.value.path().read_text())["memories"]) == ["I have diabetes."]
    page.get_by_role("link", name="Erase").click()
    page.get_by_label("Type the name").fill("ana")
    click(page, "Erase for good")
    expect(page.locator("h1")).to_have_text("ana is erased")
    assert world.memories() == []
    page.goto("memories")
    expect(page.get_by_role("alert")).to_have_text("Your key no longer exists.")


def test_behind_a_tls_proxy_a_sign_in_expires_and_what_was_typed_survives(world, tab, tls_proxy):
    world.configure(f'[review]\npublic_url = "{tls_proxy}"')
    propose(world, JOKE)
    page = tab(link(), ignore_https_errors=True)
    assert page.url == f"{tls_proxy}/review/queue" and page.context.cookies()[0]["secure"]
    page.keyboard.press("e")
    page.locator("textarea").fill("Always sign comments.")
    [login] = world.service.logins._logins.values()
    login.ends = time.time() - 1
    click(page, "Save and approve")
    expect(page.get_by_role("alert")).to_have_text("Your sign-in has ended.")
    page.get_by_label("Your key").fill(world.key("operator", "o")["key"])
    click(page, "Sign in")
    click(page, "Save and approve")
    told(page, "Approved")
    assert texts(world.memories()) == ["Always sign comments."]
