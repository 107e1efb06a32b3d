"""The console in a real browser. Each control is judged by what the agent or the page's server then sees."""

from playwright.sync_api import expect

from tests.support.processes import kill

MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


def state(service):
    return service.status()["sessions"][0]["state"]


def test_the_token_leaves_the_address_and_survives_a_reload(page, service):
    url = service.command("OpenConsole")
    expect(page.get_by_text("No agent is connected")).to_be_visible()
    assert page.url == url.partition("#")[0]
    page.reload()
    expect(page.get_by_text("No agent is connected")).to_be_visible()

    stranger = page.context.new_page()
    stranger.goto(page.url)
    expect(stranger.get_by_role("alert")).to_contain_text("needs its full address")
    stranger.goto(url)
    expect(stranger.get_by_text("No agent is connected")).to_be_visible()


def test_no_other_page_can_frame_it(page, service, site):
    outer = page.context.new_page()
    outer.goto(site.page(f'<iframe src="{service.command("OpenConsole")}"></iframe>'))
    assert outer.frames[1].url.startswith("chrome-error:")


def test_a_call_for_help_is_shown_as_text_and_handed_back_by_keyboard(page, caller):
    waiting = caller.start("request_takeover", reason=f"{MARKUP} \u202egpj.exe")
    card = page.get_by_role("article", name=f"Session {caller.id}")
    expect(card).to_contain_text(f"{MARKUP} \\u202egpj.exe")
    expect(page).to_have_title("(1) Reins")
    assert page.locator("main img, main b").count() == 0
    for name in ("Resume all", "Take over all", "Stop all", "Hand back"):
        page.keyboard.press("Tab")
        expect(page.locator(":focus")).to_have_text(name)
    page.keyboard.press("Enter")
    assert "handed back" in waiting.result().text
    expect(card).to_be_focused()
    expect(page).to_have_title("Reins")


def test_holds_for_one_session_and_for_all(page, service, caller, until):
    for hold, code, resume, on_all in (
        ("Stop", "STOPPED", "Resume", None),
        ("Take over", "TAKEN_OVER", "Hand back", None),
        ("Stop all", "STOPPED", "Resume all", "stopped"),
        ("Take over all", "TAKEN_OVER", "Resume all", "taken_over"),
    ):
        press(page, hold)
        until(lambda: state(service) != "ready")
        assert caller.start("snapshot").result().code == code
        assert service.status()["hold"] == on_all
        expect(page.locator("#timeline li").first).to_contain_text(f"not delivered · {code}")
        press(page, resume)
        until(lambda: state(service) == "ready")


def test_a_problem_is_shown_and_stop_still_works(page, service, caller, until):
    service.home.journal.unlink(missing_ok=True)
    service.home.journal.mkdir()
    try:
        press(page, "Stop")
        expect(page.locator("#notices")).to_contain_text("cannot be written")
        until(lambda: state(service) == "stopped")
    finally:
        service.home.journal.rmdir()


def test_it_says_so_when_the_console_or_the_service_has_gone(page, own_reins):
    for end in (lambda: kill(own_reins.pid("console")), own_reins.stop):
        page.goto(own_reins.cli("console", person=True).stdout.strip())
        expect(page.get_by_role("button", name="Stop all")).to_be_visible()
        end()
        expect(page.get_by_role("alert")).to_contain_text("no longer connected")
        expect(page.get_by_role("button")).to_have_count(0)
