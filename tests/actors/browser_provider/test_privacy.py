"""The private browser contacts only what pages ask for, and leaves on the disk only what sites store."""

import contextlib
import json
import re
import shutil
from urllib.parse import urlsplit

import pytest
import trio
from PIL import Image, ImageChops
from playwright.sync_api import sync_playwright

from reins.actors.browser_provider.backends.chromium import NOWHERE
from reins.protocol.home.profiles import Profile
from reins.supervisor.service.processes.resources import memory_dirs
from tests.support.desktop import Desktop
from tests.support.packages import browser_script, chromium
from tests.support.processes import are_gone, browser_of, kill
from tests.support.service import eventually

KEPT = ("--profile=work", "--grants.keep_login=allow", "--grants.site=allow")
CARD = "4111111111111111"
VALUES = {"Note": "typed-note mispelt ", "Card": CARD, "Email": "typed-email", "Password": "typed-password"}
GREEN = (0, 128, 0)
FORMS = """<form method=post action=/account><input name=email aria-label=Email>
<input name=password type=password aria-label=Password><input name=card autocomplete=cc-number aria-label=Card>
<textarea aria-label=Note></textarea><button>Go</button></form>"""
STORE = """<script>localStorage.note = "own storage"; document.cookie = "login=own-cookie; max-age=99999";
indexedDB.open("own database").onsuccess = () => document.title = "Stored"</script>"""
RECALL = """<script>indexedDB.databases().then(([database]) =>
document.body.append([localStorage.note, document.cookie, database.name].join()))</script><body>"""
ICON = "<link rel=icon href=/icon.svg>"

either_window = pytest.mark.parametrize(
    "window", [contextlib.nullcontext, pytest.param(Desktop, marks=pytest.mark.alone)], ids=["headless", "visible"]
)


@pytest.fixture
def shop(site):
    """It repeats what is typed in titles, addresses and cached answers, and stores none of it."""
    cached = {"Cache-Control": "max-age=600"}
    site.routes |= {
        "/": FORMS,
        "/account": lambda request: (
            f"<title>{request.form['email']}</title><body style='background: green'>"
            "<form action=/find><input name=q aria-label=Search></form>"
        ),
        "/find": lambda request: (
            200,
            cached,
            f"{ICON}<script src='/code.js?{request.query['q']}'></script><a href='/file?{request.query['q']}'>Get</a>",
        ),
        "/icon.svg": (200, {"Content-Type": "image/svg+xml"}, "<svg xmlns='http://www.w3.org/2000/svg'/>"),
        "/code.js": (200, cached | {"Content-Type": "text/javascript"}, "var a = 1;" * 500),
        "/file": (200, {"Content-Disposition": "attachment; filename=list.txt"}, "list"),
    }
    return site


def holding_typed_values(*folders):
    """The files themselves, not links to them. Chromium writes text in both UTF-8 and UTF-16."""
    found = []
    for path in (path for folder in folders for path in folder.rglob("*") if not path.is_symlink()):
        with contextlib.suppress(OSError):
            if re.search(f"typed-|{CARD}".encode(), path.read_bytes().replace(b"\0", b"")):
                found.append(path)
    return found


async def sign_in(agent, url):
    page = await agent.ok("navigate", url=url)
    for name, value in VALUES.items():
        await agent.ok("type", ref=page.ref(f'"{name}"'), text=value)
    return await agent.ok("click", text="Go")


async def search_and_download(agent, page):
    await agent.ok("type", ref=page.ref('"Search"'), text="typed-search", submit=True)
    assert "download 1" in (await agent.ok("click", text="Get")).text


async def await_record_of_tabs(reins):
    """The browser writes it some seconds after a change, which also gives it the time for its idle work."""
    await eventually(lambda: holding_typed_values(*(folder / "Sessions" for folder in memory_dirs(reins.home))))


def is_page_uncovered(desktop):
    """Whether a green page shows, apart from its field in the top left corner. A bubble would hang from the right."""
    screen = desktop.screenshot().convert("RGB")
    distance = ImageChops.difference(screen, Image.new("RGB", screen.size, GREEN)).convert("L")
    if not (green := distance.point(lambda value: value == 0).getbbox()):
        return False
    left, top, right, bottom = green
    return distance.crop(((left + right) // 2, top, right, bottom - 20)).getbbox() is None  # its corners are round


@either_window
@pytest.mark.parametrize("route", ["direct", "proxy"])
async def test_the_browser_contacts_only_the_site_and_writes_nothing_typed(own_reins, shop, tmp_path, window, route):
    site_only = "'--host-resolver-rules=MAP shop.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'"
    logged = browser_script(tmp_path / "browser", flags=f"--log-net-log={tmp_path}/browser.json {site_only}")
    url = shop.url("/", "shop.test")
    (own_home := tmp_path / "person").mkdir()
    with window() as desktop:
        environ = (desktop.environ if desktop else {}) | {"HOME": str(own_home)}
        environ |= dict.fromkeys(("http_proxy", "https_proxy") * (route == "proxy"), shop.url(""))
        async with own_reins.connect(f"--executable-path={logged}", *KEPT, env=environ) as agent:
            await agent.fails("TOOL_ERROR", "navigate", url=url.replace("http:", "https:"))
            page = await sign_in(agent, url)
            await await_record_of_tabs(own_reins)
            assert not desktop or is_page_uncovered(desktop)
            await search_and_download(agent, page)
            assert holding_typed_values(own_reins.home.root, own_reins.home.run) == []
        own_reins.stop()
    assert (holding_typed_values(own_reins.home.root, own_home), memory_dirs(own_reins.home)) == ([], [])
    assert list(own_home.rglob("Crash Reports")) == []
    asked = set(re.findall(r'"url":"https?://([^/"]+)', logged.with_suffix(".json").read_text()))
    assert asked - {urlsplit(NOWHERE).netloc} == {urlsplit(url).netloc}
    assert {request.headers["Host"] for request in shop.requests} == {urlsplit(url).netloc}
    assert any(request.method == "CONNECT" for request in shop.requests) == (route == "proxy")


async def test_the_cache_still_serves_and_a_killed_service_leaves_nothing_in_memory(own_reins, shop):
    async with own_reins.connect() as agent:
        page = await sign_in(agent, shop.url())
        await agent.ok("type", ref=page.ref('"Search"'), text="typed-search", submit=True)
        assert 'textbox "Search"' in (await agent.ok("navigate", action="back")).text
        assert len(shop.received("/account")) == 1
        assert memory_dirs(own_reins.home)
        kill(own_reins.status()["pid"])
    own_reins.cli("service", "start")
    assert memory_dirs(own_reins.home) == []


@either_window
async def test_a_system_with_no_folder_in_memory_keeps_no_records(own_reins, shop, window):
    own_reins.run_at_start("import reins.protocol.system as system; system.MEMORY_ROOT /= 'none/x'")
    with window() as desktop:
        async with own_reins.connect(*KEPT, env=desktop and desktop.environ) as agent:
            page = await sign_in(agent, shop.url())
            await eventually(lambda: not desktop or is_page_uncovered(desktop))
            await search_and_download(agent, page)
            assert (memory_dirs(own_reins.home), holding_typed_values(own_reins.home.root)) == ([], [])
        own_reins.stop()
    assert holding_typed_values(own_reins.home.root) == []


async def test_the_browser_starts_again_after_the_system_removes_the_folder_in_memory(own_reins, shop):
    async with own_reins.connect() as agent:
        await agent.ok("navigate", url=shop.url())
        kill(browser := browser_of(own_reins.pid("browser-provider", agent)))
        await eventually(lambda: are_gone([browser]))
        shutil.rmtree(*memory_dirs(own_reins.home), ignore_errors=True)
        await agent.call("snapshot")  # it may be the one that finds the browser gone
        await search_and_download(agent, await sign_in(agent, shop.url()))


def make_profile_as_first_released(profile, shop):
    """Format 1 at first ran the browser with its own defaults."""
    profile.browser.mkdir(parents=True)
    (profile.folder / "profile.json").write_text('{"v":1,"created_at":1.0}')
    with sync_playwright() as playwright:
        context = playwright.chromium.launch_persistent_context(profile.browser, executable_path=chromium())
        page = context.pages[0]
        page.goto(shop.page(STORE))
        page.wait_for_function("document.title === 'Stored'")
        page.goto(shop.url())
        for name, value in VALUES.items():
            page.get_by_label(name).press_sequentially(value)
        page.get_by_text("Go").click()
        page.get_by_label("Search").press_sequentially("typed-search\n")
        with page.expect_download():
            page.get_by_text("Get").click()
        profile.cookies.write_text(json.dumps({"v": 1, "cookies": context.cookies()}))
        context.close()
    preferences = profile.browser / "Default/Preferences"
    preferences.write_text(json.dumps(json.loads(preferences.read_bytes()) | {"intl": {"accept_languages": "nb"}}))


async def test_an_older_profile_is_scrubbed_and_keeps_its_cookies_storage_and_preferences(own_reins, shop):
    own_reins.home.create()
    profile = Profile(own_reins.home, "work")
    await trio.to_thread.run_sync(make_profile_as_first_released, profile, shop)
    default = profile.browser / "Default"
    records = {path.relative_to(default).parts[0] for path in holding_typed_values(default)}
    assert records >= {"Cache", "History", "Sessions", "Web Data"}
    async with own_reins.connect(*KEPT) as agent:
        await agent.ok("navigate", url=shop.page(RECALL), expect="own storage,login=own-cookie,own database")
        assert holding_typed_values(profile.folder) == []
    own_reins.stop()
    assert holding_typed_values(profile.folder) == []
    assert json.loads((default / "Preferences").read_bytes())["intl"]["accept_languages"] == "nb"
