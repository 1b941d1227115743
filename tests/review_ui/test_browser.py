from playwright.sync_api import expect

from tests.world import candidate, chat, cli, texts

RULE = "Always run the migration check with {} replicas from now on."
JOKE = "Always sign comments with a pirate name."

expect.set_options(timeout=30_000)


def link():
    return cli("review", "open").out.strip()


def propose(world, text, **context):
    return world.say(text, kind="procedure", **context)["id"]


def told(page, words):
    expect(page.locator(".notice")).to_contain_text(words)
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
    page = tab(link(), viewport={"width": 390, "height": 760})
    page.keyboard.press("a")  # A narrow page shows only the list, so this decides nothing.
    page.get_by_role("link", name=JOKE).click()
    page.get_by_role("button", name="Edit or rescope").click()
    page.locator("textarea").fill("Always sign comments.")
    world.client.post(f"/proposals/{id}/defer")
    page.get_by_role("button", name="Save and approve").click()
    told(page, "changed after you saw it")
    expect(page.locator("textarea")).to_have_value("Always sign comments.")
    expect(page.locator("textarea")).to_be_visible()
