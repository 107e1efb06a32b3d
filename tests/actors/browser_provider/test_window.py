"""The visible browser, on a private desktop, beside a person who has a keyboard and a clipboard."""

import re
import subprocess
from contextlib import contextmanager

import psutil
import pytest
import trio
from Xlib import X
from Xlib.display import Display

from tests.support.desktop import Desktop
from tests.support.service import eventually
from tests.support.shared import SharedSession

from . import test_tabs

pytestmark = [pytest.mark.alone, pytest.mark.backends("playwright")]
closing = test_tabs.closing

# Counts frames until ten have passed. A throttled tab needs ten seconds for that, far past the wait for it.
PAINTS = """<button onclick="let n = 0; const next = () => ++n < 10 ? requestAnimationFrame(next) : innerText += '!';
  next()">Go</button>"""


@pytest.fixture(scope="module")
def desktop():
    with Desktop() as private:
        yield private


@pytest.fixture(scope="module")
def agent(reins, desktop):
    with SharedSession(reins.connect(env=desktop.environ)) as shared:
        yield shared


@contextmanager
def taken_over(reins, agent):
    session = reins.session(agent)["id"]
    reins.cli("takeover", session)
    try:
        yield
    finally:
        reins.cli("resume", session, person=True)


def takes_input(desktop, window):
    return "input focus: True" in desktop.run("xprop", "-id", window, "WM_HINTS")


def is_pointer_free(desktop):
    display = Display(desktop.environ["DISPLAY"])
    try:
        return display.screen().root.grab_pointer(False, 0, X.GrabModeAsync, X.GrabModeAsync, 0, 0, 0) == X.GrabSuccess
    finally:
        display.close()


async def test_hidden_tabs_keep_working_and_stay_hidden(agent, pages, desktop, closing):
    first = await pages.open(PAINTS)
    assert "headless" not in first.text
    window = desktop.window("^Reins: ")
    desktop.run("xdotool", "windowminimize", "--sync", window)
    second = await agent.ok("tabs", action="new", url=pages.serve(PAINTS))

    clicked = await agent.ok("click", ref=second.ref('"Go"'))
    await agent.ok("press_key", key="Tab", tabId=1)
    pressed = await agent.ok("press_key", key="Enter", tabId=1)
    for page, reply in ((second, clicked), (first, pressed)):
        waited = await agent.ok("wait_for", text="Go!", tabId=page.text.split()[1], timeoutMs=4000)
        assert '~ button "Go!"' in reply.text + waited.text
        assert (await agent.ok("screenshot", ref=page.ref('"Go"'))).images
    assert "Iconic" in desktop.run("xprop", "-id", window, "WM_STATE")
    desktop.run("xdotool", "windowmap", "--sync", window)


async def test_the_window_names_its_client_and_session(reins, agent, pages, desktop):
    await pages.open("")
    title = f"Reins: {agent.name}, session {reins.session(agent)['id']} · Test"
    window = desktop.window("^Reins: ")
    await eventually(lambda: desktop.run("xdotool", "getwindowname", window).startswith(title))


async def test_it_has_the_flags_that_playwright_gives_a_headless_browser(reins, agent, pages):
    def flags(of):
        processes = psutil.Process(reins.pid("browser-provider", of)).children(recursive=True)
        line = next(line for each in processes if "--remote-debugging-pipe" in (line := " ".join(each.cmdline())))
        return set(re.findall(r"(?<= --)(?:enable-features=\S+|[\w-]+)", line))

    await pages.open("")
    async with reins.connect("--headless") as other:
        await other.ok("snapshot")
        assert flags(other) - flags(agent) <= {"headless", "hide-scrollbars", "mute-audio", "blink-settings"}


async def test_the_persons_keys_reach_the_page_only_in_a_takeover(reins, agent, pages, desktop):
    """Forcing the focus on the window stands for a system where a click gives it."""
    page = await pages.open("""<input aria-label=A style="position: fixed; inset: 0; width: 100%; height: 100%"
      onkeydown="event.key == 'Enter' && tell(value)" onmouseup="event.button && tell('seen')">""")
    window = desktop.window("^Reins: ")
    assert not takes_input(desktop, window)
    desktop.run("xdotool", "windowraise", window, "windowfocus", "--sync", window)
    desktop.run("xdotool", "mousemove", "--window", window, 300, 400, "click", 1)
    person = ["xdotool", "type", "--delay", "5", "p" * 200]
    async with trio.open_nursery() as nursery:
        nursery.start_soon(lambda: trio.run_process(person, env=desktop.environ, stdin=subprocess.DEVNULL))
        for _ in range(5):
            await agent.ok("type", ref=page.ref('"A"'), text="Agent 1!")
    desktop.run("xdotool", "click", 2)  # it arrives after their keys
    await pages.were_told("seen")
    await agent.ok("press_key", key="Enter")
    await pages.were_told("seen", "Agent 1!" * 5)

    with taken_over(reins, agent):
        await eventually(lambda: takes_input(desktop, window))
        await eventually(lambda: desktop.run("xdotool", "key", "ctrl+a", "m", "Return") or pages.told[-1] == "m")
    await eventually(lambda: not takes_input(desktop, window))


CLIPBOARD = """import gi, sys; gi.require_version("Gtk", "3.0"); from gi.repository import Gtk, Gdk
boards = [Gtk.Clipboard.get(name) for name in (Gdk.SELECTION_CLIPBOARD, Gdk.SELECTION_PRIMARY)]
for number, board in enumerate(boards, 1):
    board.set_text(sys.argv[number], -1) if sys.argv[1:] else print(board.wait_for_text())
sys.argv[1:] and Gtk.main()"""


async def test_the_persons_clipboard_needs_their_grant(reins, agent, pages, desktop):
    def theirs():
        return desktop.run("/usr/bin/python3", "-c", CLIPBOARD).split()

    desktop.start("/usr/bin/python3", "-c", CLIPBOARD, "private", "selected")
    await eventually(lambda: theirs() == ["private", "selected"])
    # Rewriting a document removes its listeners.
    rewritten = "<input aria-label=A oninput=tell(value) onpaste=tell(event.clipboardData.getData(`text`))>"
    page = await pages.open(f"<script>onload = () => {{ document.write('{rewritten}'); document.close() }}</script>")
    await agent.ok("click", ref=page.ref('"A"'), button="middle")
    await agent.ok("press_key", key="Ctrl+V")
    page = await pages.open("""<input aria-label=A value=page onpaste="tell(event.clipboardData.getData('text'))">
      <button onclick="navigator.clipboard.writeText('copied')">Copy</button>""")
    await agent.ok("click", ref=page.ref('"A"'), button="middle")
    for key in ("Ctrl+A", "Ctrl+C", "Ctrl+V"):
        await agent.ok("press_key", key=key)
    await agent.ok("click", text="Copy")
    await agent.ok("click", ref=page.ref('"A"'))
    await agent.ok("press_key", key="Shift+Insert")
    assert theirs()[0] == "private"
    async with reins.answering("Deny", "clipboard"):
        await agent.fails("GRANT_DENIED", "press_key", key="Ctrl+V", systemClipboard=True)
    await pages.were_told("", "page", "copied")
    async with reins.answering("Allow", "clipboard", span="once"):
        await agent.ok("press_key", key="Ctrl+V", systemClipboard=True)
    await pages.were_told("", "page", "copied", "private")


FAILING = "(error) => tell(error.name ?? error.code)"
PROMPTS = {
    "print()": ("to print", []),
    "document.body.appendChild(document.createElement('iframe')).contentWindow.print()": ("to print", []),
    f"navigator.credentials.get({{publicKey: {{challenge: new Uint8Array(32)}}}}).catch({FAILING})": (
        "for a passkey",
        ["NotAllowedError"],
    ),
    f"navigator.geolocation.getCurrentPosition(tell, {FAILING})": ("for the location", [1]),
    f"navigator.geolocation.watchPosition(tell, {FAILING})": ("for the location", [1]),
    "Notification.requestPermission().then(tell)": ("to show notifications", ["default"]),
    f"navigator.clipboard.readText().catch({FAILING})": ("to read the clipboard", ["NotAllowedError"]),
    f"navigator.mediaDevices.getDisplayMedia().catch({FAILING})": ("to see the screen", ["NotAllowedError"]),
    f"showOpenFilePicker().catch({FAILING})": ("for a file", ["AbortError"]),
    f"document.body.requestPointerLock().catch({FAILING})": (
        "for the whole screen or the pointer",
        ["NotAllowedError"],
    ),
    "location = 'other-app:open'": ("to open another application", []),
    "$('a').click()": ("to open another application", []),
}


@pytest.mark.parametrize("asking", PROMPTS)
async def test_a_prompt_is_named_and_blocks_nothing(agent, pages, asking):
    named, outcome = PROMPTS[asking]
    html = f"""<button onclick="{asking}">Ask</button><button onclick="tell('went on')">Go on</button>
      <a href=other-app:open target=_blank>App</a>"""
    await agent.ok("navigate", url=pages.serve(html, host="localhost"))
    assert f"! the page asked {named}" in (await agent.ok("click", text="Ask")).text
    await agent.ok("click", text="Go on")
    await pages.were_told(*outcome, "went on")


async def test_a_redirect_to_an_application_is_named_and_can_be_left(agent, pages, site):
    site.routes["/app"] = (302, {"Location": "other-app:open"}, "")
    await pages.open("<a href=/app>Open</a>")
    assert "redirected to another application" in (await agent.ok("click", text="Open")).text
    await agent.ok("navigate", url="about:blank")
    await pages.open("<button onclick=tell(1)>Go</button>")
    await agent.ok("click", text="Go")
    await pages.were_told(1)


async def test_a_late_file_chooser_is_held_and_named(agent, pages):
    await pages.open("<input type=file hidden><button onclick=\"setTimeout(() => tell($('input').click()), 1500)\">Go")
    await agent.ok("click", text="Go")
    await pages.were_told(None)
    replies = ""
    with trio.fail_after(10):
        while "a file chooser opened" not in replies:
            replies += (await agent.ok("find", text="Go")).text


async def test_the_person_gets_the_real_prompt_in_a_takeover(reins, agent, pages, desktop):
    asking = "navigator.geolocation.getCurrentPosition(tell, (error) => tell(error.message))"
    later = "navigator.permissions.query({name: 'geolocation'}).then(() => setTimeout(tell, 0, 'asked'))"
    after = pages.serve(f"<script>{asking}; {later}</script>", host="localhost")
    await pages.open(f"<a href={after} style='position: fixed; inset: 0'>Go</a>")
    window = desktop.window("^Reins: ")
    with taken_over(reins, agent):
        await eventually(lambda: takes_input(desktop, window))
        desktop.run(
            "xdotool", "windowactivate", "--sync", window, "mousemove", "--window", window, 500, 500, "click", 1
        )
        await pages.were_told("asked")
    assert "asked for" not in (await agent.ok("snapshot")).text
    assert pages.told == ["asked"]


@pytest.mark.parametrize(
    "asking", ["print()", "navigator.credentials.get({publicKey: {challenge: new Uint8Array(9)}})"]
)
async def test_a_prompt_that_the_person_leaves_open_ends_with_the_takeover(reins, agent, pages, desktop, asking):
    def is_dimmed():
        return desktop.screenshot().getpixel((15, 790)) != (255, 255, 255)

    html = f"""<body style="height: 90vh" onclick="onclick = () => tell('went on'); {asking}"><p>Go on"""
    await agent.ok("navigate", url=pages.serve(html, host="localhost"))
    window = desktop.window("^Reins: ")
    with taken_over(reins, agent):
        await eventually(lambda: takes_input(desktop, window) and not is_dimmed())
        desktop.run(
            "xdotool", "windowactivate", "--sync", window, "mousemove", "--window", window, 500, 600, "click", 1
        )
        await eventually(is_dimmed)
    await agent.ok("snapshot")
    await eventually(lambda: not is_dimmed())
    await agent.ok("click", text="Go on")
    await pages.were_told("went on")


async def test_the_browsers_own_popups_do_not_hold_the_pointer(agent, pages, desktop):
    page = await pages.open("""<select aria-label=S size=1 onchange=tell(value)><option>a<option>b</select>
      <input aria-label=C type=color><button aria-label=P onclick="$('input').showPicker()"></button><p>Text""")
    assert "no context menu" in (await agent.ok("click", text="Text", button="right")).text
    for name in "CPS":
        assert "was not opened" in (await agent.ok("click", ref=page.ref(f'"{name}"'))).text
        assert is_pointer_free(desktop)
    assert "was not opened" in (await agent.ok("press_key", key="Space")).text
    await agent.ok("press_key", key="ArrowDown")
    await pages.were_told("b")


async def test_typing_follows_the_focus_into_another_frame(agent, pages):
    number = pages.serve("<input aria-label=N oninput='value[3] && parent[1].document.body.firstChild.focus()'>")
    expiry = pages.serve("<input aria-label=E oninput='value[3] && tell(value)'>")
    page = await pages.open(f"<iframe src={number}></iframe><iframe src={expiry}></iframe>")
    await agent.ok("type", ref=page.ref('"N"'), text="42421230")
    await pages.were_told("1230")
