import shutil
from dataclasses import replace

import pytest

from sweeper.core.incidents import Action, Fact, Remedy, Severity, Status
from sweeper.reporting.html import render_fleet, render_incident
from sweeper.reporting.pages.activity import Mark
from tests.reporting import stories

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="chromium is not installed")
BREAKOUTS = (
    "</style></script></svg></option></select><svg onload=alert(1)><a href=javascript:alert(1)>"
    '" autofocus onfocus="alert(1)" <link rel=stylesheet href=x.css><meta http-equiv=refresh content="0;x"> '
)


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api", reason="playwright is not installed")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-background-networking"])


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a page on a small phone. Anything that it logs, throws, asks or fetches fails the test."""
    mishaps, contexts, path = [], [], tmp_path / "page.html"

    def open_page(source, width=360, **options):
        path.write_text(source, encoding="utf-8")
        contexts.append(browser.new_context(viewport={"width": width, "height": 740}, offline=True, **options))
        page = contexts[-1].new_page()
        page.set_default_timeout(120_000)
        page.on("console", lambda message: mishaps.append(message.text))
        page.on("pageerror", lambda error: mishaps.append(error.message))
        page.on("dialog", lambda dialog: (mishaps.append("a dialog"), dialog.dismiss()))
        page.on("request", lambda request: request.url.startswith(path.as_uri()) or mishaps.append(request.url))
        page.goto(path.as_uri())
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert mishaps == []


def assert_harmless(page):
    assert page.locator("script").count() == page.locator("style").count() == 1
    assert page.locator("img, iframe, [onload], [onerror], [onfocus], [href^=javascript]").count() == 0
    page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert "<script>alert(1)</script>" in page.inner_text("body")


@pytest.mark.parametrize("rule", ["replay_amplification", "lost_wake", "orphaned_claim", None])
def test_hostile_text_does_nothing_on_an_incident_page(build, visit, rule):
    text = BREAKOUTS + build.hostile_text + "W" * 300
    context = stories.context(build, text, rule=rule or text, remedy=Remedy(Action.NOTIFY, text))
    # Without the policy, so that escaping alone is shown to hold.
    page = visit(render_incident(context).replace("Content-Security-Policy", "Nothing", rule is None))
    page.locator(".tappable").first.click()
    assert_harmless(page)


def test_hostile_text_does_nothing_on_the_fleet_page(build, visit):
    text = BREAKOUTS + build.hostile_text + "W" * 300
    incident = stories.context(build, text).incident
    closed = replace(incident, status=Status.RESOLVED, closed_at=build.now, rule=text, agent=text)
    hosts = [stories.host(build, [incident, closed], f"{n}{text}", problems=(text,), prefix=text) for n in "ab"]
    page = visit(render_fleet(hosts))
    page.locator(".tappable").first.click()
    assert_harmless(page)


def test_the_filters_reach_past_the_fold(build, visit):
    incidents = [build.incident(id=f"id{n}", agent=f"wren{n}", title=f"loss {n}") for n in range(30)]
    incidents.append(build.incident(id="last", agent="wren1, tern", title="a note", severity=Severity.INFO))
    page = visit(render_fleet([stories.host(build, incidents)]))
    shown = page.locator("#open .title:visible")
    assert shown.count() == 20
    page.select_option("[name=agent]", "wren1")
    assert shown.all_inner_texts() == ["loss 1", "a note"]
    page.select_option("[name=severity]", "info")
    assert shown.all_inner_texts() == ["a note"]
    page.fill("[name=text]", "LOSS")
    assert page.inner_text("#open").split() == "Open 0 of 31 None of these match.".split()  # noqa: SIM905


def test_a_tap_explains_the_nearest_mark(build, visit):
    page = visit(render_incident(stories.context(build)))
    page.locator(".lanes use[href='#g-found']").click(force=True)
    assert page.inner_text("#timeline .caption") == "11:30:00 UTC: sweeper found it."


def test_it_can_be_read_without_script_and_print_leaves_nothing_folded(build, visit):
    items = tuple(build.item(id=f"message:{n}", text=f"request {n}") for n in range(9))
    page = visit(render_incident(stories.context(build, items=items)), java_script_enabled=False, color_scheme="dark")
    assert page.locator(".lanes svg").is_visible()
    assert not page.get_by_text("request 8").is_visible()
    page.locator("#items > details summary").click(force=True)
    assert page.get_by_text("request 8").is_visible()
    assert not page.locator("#timeline .words").is_visible()
    page.emulate_media(media="print")
    assert page.locator("#timeline .words").is_visible()


@pytest.mark.parametrize("width", [360, 1280])
def test_a_tap_on_the_cross_tells_of_the_death_whatever_lies_under_it(build, visit, width):
    context, ago = stories.context(build), build.ago
    marks = (
        Mark("turn", "a1", ago(40), ago(30), ago(39), state="died", text="Bash", own=True, cause="watchdog"),
        Mark("turn", "a1", ago(30), ago(30), ago(30), state="completed"),
        Mark("delivery", "a1", ago(30), number=1, own=True),
    )
    page = visit(render_incident(replace(context, activity=replace(context.activity, marks=marks))), width)
    page.locator(".lanes use[href='#g-death']").click(force=True)
    when, how = "between 11:21:00 UTC and 11:30:00 UTC", "died (in Bash): the watchdog killed it."
    assert page.inner_text("#timeline .caption") == f"{when}: The turn of wren text {how}"


def test_the_filters_find_what_is_open_and_who_waits_and_live_in_the_address(build, visit):
    closed = {"closed_at": build.now, "items": (build.item(sender="tern"),)}
    incidents = [
        build.incident(id="aaa", title="one"),
        build.incident(id="bbb", title="two", status=Status.RESOLVED, **closed),
        build.incident(
            id="ccc", title="three", status=Status.MERGED, resolution="It is now part of incident aaa.", **closed
        ),
    ]
    page = visit(render_fleet([stories.host(build, incidents)]))
    shown = page.locator(".title:visible")
    assert page.get_attribute(".heir", "href") == "aaa.html"
    for word, titles in (("open", ["one"]), ("heron", ["one"]), ("tern", ["two", "three"])):
        page.fill("[name=text]", word)
        assert shown.all_inner_texts() == titles
    page.select_option("[name=status]", "merged")
    assert page.url.endswith("?text=tern&status=merged")
    page.reload()
    assert shown.all_inner_texts() == ["three"]
    page.click("text=Reset")
    assert (shown.count(), page.input_value("[name=text]"), page.url[-9:]) == (3, "", "page.html")


def test_a_loop_on_a_phone_leads_with_its_steps_and_its_story(build, visit):
    facts = (
        Fact("To stop it", "sweeper contain wren --act"),
        Fact("To start it again", "sweeper contain wren --undo --act"),
    )
    context = stories.context(
        build, rule="replay_amplification", remedy=Remedy(Action.CONTAIN, "Stop it."), facts=facts
    )
    deaths = [
        Mark("turn", "a1", build.ago(n + 9), build.ago(n), build.ago(n), state="died", own=True) for n in (31, 21, 11)
    ]
    activity = replace(context.activity, marks=tuple(deaths), claims=())
    context = replace(context, activity=activity, acknowledged=None, silenced=None, decisions=())
    page = visit(render_incident(context), permissions=["clipboard-read", "clipboard-write"])
    told = page.locator("#brief li").first
    assert " ".join(told.inner_text().split()) == (
        "11:29:00 UTC The turn of wren text died. It happened again about every 10 min, up to 11:49:00 UTC."
    )
    assert page.locator(".steps button").first.bounding_box()["y"] < 740 and told.bounding_box()["y"] < 1100

    for _ in range(page.locator("nav a").count() + 1):
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    page.wait_for_selector("text=Copied")
    assert page.evaluate("navigator.clipboard.readText()") == "sweeper contain wren --act --state text"

    for link in page.locator(".contents a").all():
        assert page.locator(link.get_attribute("href")).count() == 1
    page.click(".contents >> text=Evidence")
    assert page.evaluate("scrollY") > 740
    page.click("#evidence .top")
    assert page.evaluate("scrollY") == 0
