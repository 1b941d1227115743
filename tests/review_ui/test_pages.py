import html
import re
import subprocess
import sys
import time

import httpx
import pytest

from slowwave.errors import ModelUnusable
from slowwave.pipeline.job import consolidate
from slowwave.records.access import operator
from slowwave.records.base import now
from slowwave.records.work import RunRequest, State
from slowwave.service import logins
from tests.scripted_model import WRONG_KEY
from tests.world import chat, cli, texts

RULE = "Always run the linter before opening a pull request."


def crawl(visitor):
    """Every page that links lead to, by its address."""
    pages, waiting = {}, ["/review/"]
    while waiting:
        if (path := waiting.pop()) not in pages and not re.search("static|audit[?]|export", path):
            pages[path] = visitor.get(visitor.base_url.join(path))
            waiting += map(html.unescape, re.findall(r'(?:href|data-pane)="(/review/.*?)"', pages[path].text))
    return pages


def test_every_link_works_and_shows_only_what_the_visitor_may_see(world, visit):
    world.client.post("/knowledge", {"text": "To release:\n1. Tag.\n2. Publish."})
    world.consolidate(chat("I keep bees on the roof.", RULE, user="rui"))
    for firm in ("Acme", "Globex"):
        world.say(f"I work at {firm}.", at=None)
    world.grant("reviewer", "vera", "editor")
    for who, seen in [
        (("operator", "o"), "bees linter Globex"),
        (("reviewer", "vera"), "linter"),
        (("user", "ana"), "Globex"),
    ]:
        pages = crawl(visit(*who))
        assert {path: page.status_code for path, page in pages.items() if page.status_code != 200} == {}
        everything = "".join(page.text for page in pages.values())
        assert [word for word in ("bees", "linter", "Globex") if word in everything] == seen.split()
        assert not re.search(r' (?:src|href|action)="(?!/review/)', everything)


def test_a_link_signs_in_once_and_not_after_its_time(world, visit, monkeypatch):
    link, first = cli("review", "open").out.strip(), visit()
    entered = first.get(link)
    assert entered.url.path == "/review/queue"
    assert "HttpOnly" in entered.history[0].headers["set-cookie"]
    assert "default-src 'none'" in entered.headers["content-security-policy"]
    assert visit().get(link).status_code == 401
    assert first.submit("sign-out").status_code == 401
    monkeypatch.setattr(logins, "LINK_SECONDS", -1)
    assert visit().get(cli("review", "open").out.strip()).status_code == 401


def test_only_a_persons_valid_key_keeps_a_visit(world, visit):
    assert visit().post("sign-in", data={"key": "slowwave_wrong"}).status_code == 401
    assert visit("agent", "bot").get("memories").status_code == 401
    ana = visit("user", "ana")
    assert ana.get("memories").status_code == 200
    world.client.request("DELETE", f"/keys/{ana.key['id']}")
    assert "revoked" in ana.get("memories").text


def test_a_form_needs_its_token_and_this_sites_origin_and_leads_nowhere_else(world, visit):
    id, visitor = world.say(RULE, kind="procedure")["id"], visit("operator", "o")
    form = {"action": "approve", "chosen": f"{id}@1"}
    assert visitor.post("queue", data=form).status_code == 403
    assert visitor.submit("queue", **form, csrf="é").status_code == 403
    visitor.headers["origin"] = "http://127.0.0.1:1"
    assert visitor.submit("queue", **form).status_code == 403
    assert world.memory(id)["status"] == "pending"
    del visitor.headers["origin"]
    visitor.follow_redirects = False
    assert visitor.submit("queue", **form, then="//elsewhere.test/").headers["location"] == "/review/"
    assert world.memory(id)["status"] == "active"


def test_the_host_must_be_this_machine_or_the_configured_address(world, visit):
    visitor, form = visit(), {"key": world.key("user", "ana")["key"]}
    visitor.follow_redirects = False
    proxied = {"host": "memory.test", "origin": "https://memory.test"}
    assert "review.public_url" in visitor.post("sign-in", data=form, headers=proxied).text
    world.configure('[review]\npublic_url = "https://memory.test"')
    for headers in (proxied, {"origin": "https://memory.test"}):
        assert "Secure" in visitor.post("sign-in", data=form, headers=headers).headers["set-cookie"]
    assert visitor.get("queue", headers={"host": "memory.test.other.test"}).status_code == 403
    assert cli("review", "open").out.startswith("https://memory.test/review/enter/")


def test_a_reviewer_switches_between_their_tenants_and_no_others(world, visit):
    for tenant in ("acme", "zeta", "other"):
        world.say(f"Always run the {tenant} linter before merging.", kind="procedure", tenant=tenant)
    for tenant in ("acme", "zeta"):
        world.grant("reviewer", "vera", "editor", tenant=tenant)
    vera = visit("reviewer", "vera")
    assert "acme linter" in vera.get("queue").text
    switched = vera.submit("tenants", to="zeta").text
    assert "zeta linter" in switched and "acme linter" not in switched
    assert "no part in that tenant" in vera.submit("tenants", to="other").text
    vera.submit("knowledge", tenant="acme", text="From a tab that was left open.")
    assert texts(world.memories(tenant="acme")) == ["From a tab that was left open."]


def test_a_person_confirms_edits_and_forgets_their_own(world, visit):
    id, theirs = (world.say("I prefer tables to charts.", user=user)["id"] for user in ("ana", "rui"))
    with world.service.write(operator(), "age") as uow:
        uow.memories.get(id).stale = True
        uow.memories.save(uow.memories.get(id))
    ana = visit("user", "ana")
    assert "slowwave-memory" in ana.get("ask?asked=1&query=tables").text
    assert not world.service.used
    assert ana.get("ask?asked=1&user=rui").status_code == 403
    assert id in ana.get("stale").text
    assert id not in ana.submit(f"memories/{id}/confirm", back="/review/stale").text
    ana.submit(f"memories/{id}/edit", text="I prefer charts.", version=2)
    assert world.memory(id)["text"] == "I prefer charts."
    for each in (id, theirs):
        ana.submit(f"memories/{each}/forget")
    assert [memory["id"] for memory in world.memories()] == [theirs]


def test_bad_input_gets_a_page_that_names_it(visit):
    visitor = visit("operator", "o")
    for path, cause in [
        ("queue?start=x", "“start” cannot be used"),
        ("memories?after=1", "“after” cannot be used"),
        ("runs?days=0", "number of days"),
        ("ask?asked=1&as_of=then", "is no date"),
        ("skills/none", "no skill"),
        ("nothing", "no such page"),
    ]:
        page = visitor.get(path)
        assert page.status_code in (404, 422) and cause in page.text


def test_a_failed_session_is_shown_and_retried(world, visit):
    session = chat(RULE)
    world.ingest(session)
    with world.service.write() as uow:
        [progress] = uow.sessions.all()
        progress.state, progress.cause = State.SET_ASIDE, "The reply was cut off."
        uow.sessions.save(progress)
    visitor = visit("operator", "o")
    assert "The reply was cut off." in visitor.get("runs").text
    visitor.submit("runs/retry", session=session["id"])
    assert world.client.get("/status")["sessions"]["waiting"] == 1


def test_a_server_is_not_idle_while_someone_reads(world, visit, monkeypatch):
    visit("user", "ana")
    assert world.server.idle_seconds == 0
    monkeypatch.setattr(logins, "ATTENDED_SECONDS", 0)
    assert not world.service.logins.attended


def test_a_background_server_serves_the_link_and_starts_without_the_templates():
    with httpx.Client(follow_redirects=True, trust_env=False) as browser:
        assert "Nothing waits for review" in browser.get(cli("review", "open", "--json").json["url"]).text
    code = "import sys, slowwave.server.process; sys.exit(bool({'jinja2', 'markdown_it'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_erasing_a_person_clears_the_notices_and_drafts_that_quote_them(world, visit):
    world.consolidate(chat(RULE, user="rui"))
    [proposal] = cli("review", "list", "--json").json["proposals"]
    visitor = visit("operator", "o")
    csrf = re.search(r'name="csrf" value="(.*?)"', visitor.get("tenants").text)[1]
    for _ in ("approved", "refused"):
        visitor.post(f"queue/{proposal['id']}", data={"csrf": csrf, "text": RULE}, follow_redirects=False)
    [held] = world.service.logins._logins.values()
    assert ("linter" in str(held.notices), "linter" in str(held.draft)) == (True, True)
    assert cli("erase", "--user", "rui", "--yes").status == 0
    assert "linter" not in str(held) + visitor.get("queue").text


def test_the_edit_form_lets_new_text_raise_the_sensitivity_and_keeps_a_choice(world, visit):
    id, ana = world.say("I work at Globex.")["id"], visit("user", "ana")

    def edit(text, **changed):
        form = ana.get(f"memories/{id}").text.partition('name="sensitivity"')[2]
        shown = re.search(r'value="(\w+)"\s+selected', form)[1]
        ana.submit(f"memories/{id}/edit", **{"text": text, "sensitivity": shown} | changed)
        return world.memory(id)["sensitivity"]

    assert edit("I have diabetes.") == "confidential"
    assert edit("I have diabetes.", sensitivity="internal") == "internal"
    assert edit("I work at Acme.", sensitivity="restricted") == "restricted"


def test_the_runs_page_shows_spend_by_tenant_and_a_reviewer_only_their_own(world, visit):
    world.configure("[tenants.acme.budget]\nmax_calls = 900")
    for tenant, calls in (("default", 123), ("acme", 456)):
        world.client.post("/spend/settle", {"used": {"calls": calls}}, tenant=tenant)
    world.grant("reviewer", "vera", "editor")
    operator, vera = visit("operator", "o").get("runs").text, visit("reviewer", "vera").get("runs").text
    assert all(words in operator for words in ("579 calls", "123 calls", "456 of 900 calls"))
    assert "123 calls" in vera and not any(words in vera for words in ("579 calls", "456 of", "acme"))


def test_a_night_that_stopped_on_a_wrong_key_shows_and_an_operator_runs_it_again(world, visit, model):
    model.fault = WRONG_KEY
    world.client.post(
        "/intake",
        {
            "sessions": [
                {
                    "id": "nobodys",
                    "tenant": "default",
                    "turns": [{"id": "0", "author": "human", "text": "I keep bees."}],
                }
            ]
        },
    )
    assert cli("ingest", world.file(chat(RULE, "I live in Ghent.", "Forget that I own a zebra."))).status == 0
    with pytest.raises(ModelUnusable):
        world.consolidate(model=model)
    world.grant("reviewer", "vera", "editor")
    visitor, vera = visit("operator", "o"), visit("reviewer", "vera")
    for page, cause in ((visitor.get("runs").text, True), (vera.get("runs").text, False)):
        assert "1 run stopped early" in page and "1 session waiting" in page and "1 with no owner" in page
        assert ("API key" in page) == cause
    assert "API key" in cli("runs").out

    visitor.submit("runs/assign", session="nobodys", user="rui")
    assert "no right" in vera.submit("runs/now", back="/review/runs").text
    world.server._consolidate = lambda: consolidate(world.client, RunRequest(posted_only=True))
    assert "starting on 2 sessions" in visitor.submit("runs/now").text
    while (report := world.client.run_reports(1))["waiting"] or report["runs"][0]["running"]:
        time.sleep(0.05)
    id = report["runs"][0]["id"]
    for text in (visitor.get(f"runs/{id}").text, cli("runs", id).out):
        assert all(words in text for words in (RULE, "I live in Ghent.", "nothing_to_forget"))
    assert RULE in vera.get(f"runs/{id}").text and "Ghent" not in vera.get(f"runs/{id}").text


def test_a_page_names_the_tenant_of_what_it_shows_and_links_to_the_audit_log_and_back(world, visit):
    world.say("I keep bees.")
    id, visitor = world.say("I work at Acme.", tenant="zeta")["id"], visit("operator", "o")
    page = visitor.get(f"memories/{id}").text
    assert "<b>zeta</b>" in page and f"audit?memory={id}" in page
    assert f"/review/memories/{id}" in visitor.get("audit?user=ana&reads=true&since=2020-01-01").text
    assert f"/review/memories/{id}" not in visitor.get("audit?user=ana&until=2020-01-01").text
    world.client.in_tenant("zeta").retire(id, None)
    assert "I work at Acme." in visitor.get(f"memories?search={id}").text


def test_a_person_restores_or_deletes_what_they_asked_to_forget(world, visit):
    world.consolidate(chat("I live in Ghent.", "I am allergic to peanuts.", at="2026-01-01"))
    world.consolidate(chat("Forget that I live in Ghent.", "Forget that I am allergic to peanuts."))
    ana, hidden = visit("user", "ana"), {m["text"]: m["id"] for m in world.memories(status="hidden")}
    assert ana.get("hidden").text.count("Delete for good") == 2
    assert "Ghent" not in ana.get("memories?status=any").text
    ana.submit(f"memories/{hidden['I live in Ghent.']}/confirm")
    ana.submit(f"memories/{hidden['I am allergic to peanuts.']}/forget")
    assert "Nothing is hidden" in ana.get("hidden").text and texts(world.memories()) == ["I live in Ghent."]


def test_a_rule_that_is_still_corrected_says_so(world, visit):
    id = world.client.approve(world.say(RULE, kind="procedure")["id"])["id"]
    world.say(RULE, kind="procedure", at=now().isoformat())
    visitor = visit("operator", "o")
    for text in (
        *(visitor.get(path).text for path in ("skills", f"skills/{id}", f"memories/{id}")),
        cli("skills", "list").out,
    ):
        assert "still corrected in 1 session" in text


def test_the_knowledge_form_asks_before_it_retires_a_document_and_speaks_plainly(world, visit):
    world.client.write_knowledge("".join(f"- Office {n} opens at nine.\n" for n in range(7)), name="Hours")
    visitor, form = visit("operator", "o"), {"form": "write", "back": "/review/knowledge"}
    assert "Fill in the text." in visitor.submit("knowledge", **form).text
    asked = visitor.submit("knowledge", **form, name="Hours", text="Lunch is at noon.").text
    assert all(
        words in asked for words in ("would retire 7", "Add this to the document", "Lunch is at noon.")
    )
    assert re.findall(r"Office (\d)", asked) == list("01234") and len(world.memories()) == 7
