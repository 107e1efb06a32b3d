"""The console in a real browser. Each control is judged by what the agent or the page's server then sees."""

import io

import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.support.opener import Opener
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


def test_what_the_command_opens_leads_a_real_browser_in(page, service, tmp_path, until):
    opener = Opener(tmp_path)
    service.cli("console", person=True, env=opener.environ | {"DISPLAY": ":none"})
    opened = page.context.new_page()
    opened.goto(until(opener.opened)[0])
    expect(opened.get_by_role("button", name="Stop all")).to_be_visible()


@pytest.mark.slow
def test_no_other_page_can_frame_it(page, service, site):
    outer = page.context.new_page()
    outer.goto(site.page(f'<iframe src="{service.command("OpenConsole")}"></iframe>'))
    assert outer.frames[1].url.startswith("chrome-error:")


def test_a_call_for_help_is_shown_as_text_and_handed_back_by_keyboard(page, caller):
    waiting = caller.start("request_takeover", reason=f"{MARKUP} \u202egpj.exe")
    card = page.get_by_role("article", name=f"Session {caller.id}")
    expect(card).to_contain_text(f"{MARKUP} \\u202egpj.exe")
    expect(page).to_have_title("(1) Reins")
    assert page.locator("img[src=x], b").count() == 0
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


def test_a_double_click_does_not_press_the_button_that_comes_next(page, service, caller):
    press(page, "Take over")
    page.get_by_role("button", name="Hand back").hover()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    press(page, "Stop")
    expect(page.locator("#timeline li").first).to_contain_text("Stopped")
    expect(page.locator("#timeline li").nth(1)).to_contain_text("Taken over")


def test_a_problem_is_shown_and_stop_still_works(page, service, caller, until):
    service.home.journal.unlink(missing_ok=True)
    service.home.journal.mkdir()
    try:
        press(page, "Stop")
        expect(page.locator("#notices")).to_contain_text("cannot be written")
        until(lambda: state(service) == "stopped")
    finally:
        service.home.journal.rmdir()


@pytest.mark.slow
def test_it_says_so_when_the_console_or_the_service_has_gone(page, own_reins):
    for end in (lambda: kill(own_reins.pid("console")), own_reins.stop):
        page.goto(own_reins.cli("console", person=True).stdout.strip())
        expect(page.get_by_role("button", name="Stop all")).to_be_visible()
        end()
        expect(page.get_by_role("alert")).to_contain_text("no longer connected")
        expect(page.get_by_role("button")).to_have_count(0)


FORM = """<title>Sign in</title><body style="margin:0;height:3000px">
<style>body > * { position: fixed; left: 0; width: 100%; height: 20% }</style>
<form method=post action=/signin target=sink style="top:0"><input name=user style="width:100%;height:100%">
<input name=code><button>Go</button></form>
<button style="top:40%" onclick="report(prompt('<b>Name?</b>'))" ondblclick="report('double')">Ask</button>
<div style="top:60%" onmousedown="report('down')" onmouseup="report('up')" ondblclick="report('double')"></div>
<a style="top:80%" href=/popup target=_blank>Popup</a><iframe name=sink hidden></iframe>
<script>
const report = (what) => fetch('/report', {method: 'POST', body: `${Date.now() + performance.now()} ${what}`});
addEventListener('scrollend', () => report('scrolled ' + scrollY));
</script>"""


def reports(site):
    return [what for _, what in sorted(each.body.decode().split(" ", 1) for each in site.received("/report"))]


def colour(view):
    """Whether the picture's corner has red, green and blue in it."""
    return [level > 127 for level in Image.open(io.BytesIO(view.screenshot())).getpixel((9, 9))[:3]]


def spot(view, down):
    """The middle of the picture, this share of the way down."""
    box = view.bounding_box()
    return {"x": box["width"] / 2, "y": box["height"] * down}


def taken_over(page, caller, url):
    caller.ok("navigate", url=url)
    press(page, "Take over")
    expect(page.get_by_text(url, exact=True).first).to_be_visible()
    expect(page.get_by_text("Esc twice")).to_be_visible()
    return page.get_by_role("img", name="The session's page")


def test_the_live_view_follows_the_agent_and_takes_no_input_until_a_takeover(page, caller, site, until):
    view = page.get_by_role("img", name="The session's page")
    for name, channels in (("red", [True, False, False]), ("blue", [False, False, True])):
        caller.ok("navigate", url=site.page(f"<html style='background:{name}' onclick='fetch(`/clicked`)'>"))
        until(lambda channels=channels: colour(view) == channels)
    view.click()
    caller.ok("snapshot")
    assert site.received("/clicked") == []
    expect(page.locator("#timeline li").nth(1)).to_contain_text("delivered")


@pytest.mark.parametrize("width", [pytest.param(1280, marks=pytest.mark.slow), 340])
def test_the_person_types_and_pastes_into_a_taken_over_page(page, caller, site, until, width):
    page.set_viewport_size({"width": width, "height": 900})
    view = taken_over(page, caller, site.page(FORM))
    if width == 340:
        press(page, "Zoom")
        assert view.bounding_box()["width"] > 1000
    view.click(position=spot(view, 0.1))
    page.keyboard.type("wrong")
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.type("Åsa + Co!x")
    page.keyboard.press("Backspace")
    page.keyboard.press("Tab")
    page.context.grant_permissions(["clipboard-write"])
    page.evaluate("navigator.clipboard.writeText('123 漢字')")
    page.keyboard.press("ControlOrMeta+v")
    page.keyboard.press("Enter")
    assert until(lambda: site.received("/signin"))[0].form == {"user": "Åsa + Co!", "code": "123 漢字"}
    assert page.evaluate("document.documentElement.scrollWidth") <= width

    for key in ("Escape", "Escape", "Tab"):
        page.keyboard.press(key)
    expect(page.get_by_role("list", name="Timeline")).to_be_focused()


@pytest.mark.slow
def test_the_person_scrolls_answers_a_dialog_and_uses_a_popup(page, caller, site, until):
    site.page("<title>Popup</title><html onclick='window.close()' style='background:blue'>", "/popup")
    view = taken_over(page, caller, site.page(FORM))
    view.dblclick(position=spot(view, 0.7))
    page.mouse.wheel(0, 300)
    until(lambda: "scrolled 300" in reports(site))
    view.click(position=spot(view, 0.5))
    expect(page.get_by_text("<b>Name?</b>")).to_be_visible()
    page.keyboard.type("Ada\n")
    expect(page.get_by_text("<b>Name?</b>")).to_be_hidden()
    view.click(position=spot(view, 0.5))
    press(page, "Cancel")
    until(lambda: "null" in reports(site))
    assert reports(site) == ["down", "up", "down", "up", "double", "scrolled 300", "Ada", "null"]

    view.click(position=spot(view, 0.9))
    expect(page.get_by_role("button", name="Popup", pressed=True)).to_be_visible()
    until(lambda: colour(view) == [False, False, True])
    view.click()
    expect(page.get_by_role("group", name="Tabs")).to_be_hidden()
    until(lambda: colour(view) != [False, False, True])


def test_requests_are_denied_allowed_and_revoked(page, service, caller, site, until):
    caller.ok("navigate", url=site.page("<title>Scripts</title>"))
    script = f"'{MARKUP}'.length"
    for choice, code in (("Deny", "GRANT_DENIED"), ("Allow once", None)):
        answer = caller.start("eval_js", expression=script)
        expect(page.locator("#requests")).to_contain_text(script)
        press(page, choice)
        assert answer.result().code == code
        expect(page.locator("#requests article")).to_have_count(0)
    for choice, span in (("This session", "session"), ("Always", "always")):
        answer = caller.start("eval_js", expression=script)
        page.get_by_role("checkbox", name="cookies").check()
        expect(page.get_by_role("button", name="Allow once")).to_be_disabled()
        press(page, choice)
        assert answer.result().code is None
        assert {(each["grant"], each["span"]) for each in service.status()["grants"]} == {
            ("script", span),
            ("cookies", span),
        }
        for grant in ("script", "cookies"):
            press(page, f"Revoke {grant} for {site.url('')}")
        until(lambda: service.status()["grants"] == [])


def test_a_request_that_has_just_appeared_catches_no_click_and_hides_no_text(page, service, caller, site):
    caller.ok("navigate", url=site.page("<title>Scripts</title>"))
    page.evaluate(
        "new MutationObserver(() => document.querySelector('button.allow')?.click())"
        ".observe(document.getElementById('requests'), {childList: true})"
    )
    answer = caller.start("eval_js", expression="1" + "\n" * 99 + "2")
    expect(page.locator("#requests")).to_contain_text("100 lines")
    press(page, "Deny")
    assert answer.result().code == "GRANT_DENIED"


@pytest.mark.slow
def test_an_uploads_path_can_be_replaced(page, caller, site, tmp_path, until):
    for name in ("proposed", "chosen"):
        (tmp_path / name).write_text(f"the {name} file")
    form = "<input type=file aria-label=File onchange=\"fetch('/file', {method: 'POST', body: this.files[0]})\">"
    ref = caller.ok("navigate", url=site.page(form)).ref('"File"')
    answer = caller.start("upload_file", ref=ref, paths=[str(tmp_path / "proposed")])
    field = page.get_by_role("textbox", name="File")
    expect(field).to_have_value(str(tmp_path / "proposed"))
    field.fill(str(tmp_path / "missing"))
    press(page, "Allow once")
    expect(page.locator("#requests").get_by_role("alert")).to_contain_text("not a file")
    field.fill(f"{tmp_path}/")
    page.keyboard.type("chosen\n")
    press(page, "Allow once")
    assert answer.result().code is None
    assert until(lambda: site.received("/file"))[0].body == b"the chosen file"


def test_a_download_is_saved_or_deleted(page, service, caller, site, tmp_path, until):
    site.routes["/get"] = lambda _: (200, {"Content-Disposition": "attachment; filename=receipt.txt"}, "paid")
    ref = caller.ok("navigate", url=site.page("<a href=/get>Receipt</a>")).ref('"Receipt"')
    for choice in ("Delete", "Save"):
        caller.ok("click", ref=ref)
        expect(page.locator("#downloads")).to_contain_text("receipt.txt")
        page.get_by_label("Save to").fill(str(tmp_path))
        press(page, choice)
        until(lambda: not service.status()["pending"] and not list(service.home.quarantine.iterdir()))
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("receipt.txt", "paid")]


def test_the_agents_browser_cannot_open_the_console(service, caller, site):
    url = service.command("OpenConsole")
    site.routes["/away"] = lambda _: (302, {"Location": url}, "")
    for way in (url, url.replace("127.0.0.1", "localhost"), site.url("/away")):
        assert caller.start("navigate", url=way).result().code == "CROSS_ORIGIN_DENIED"
    caller.ok("navigate", url=site.page(f'<iframe src="{url}"></iframe><p>Outer</p>'))
    assert "Stop all" not in caller.ok("snapshot").text


def test_the_login_is_kept_at_the_hand_back(page, service, caller, site, until):
    taken_over(page, caller, site.page("<script>document.cookie = 'who=me; max-age=999'</script>"))
    name = page.get_by_label("Profile name")
    name.fill("../elsewhere")
    press(page, "Hand back")
    expect(name).to_be_focused()
    name.clear()
    page.keyboard.type("work")
    press(page, "Resume all")
    until(lambda: state(service) == "ready")
    assert "work" in service.cli("profile", "list").stdout
