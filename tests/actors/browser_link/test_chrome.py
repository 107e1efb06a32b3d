"""Sessions in the person's own Chrome, through the real extension."""

import contextlib

import pytest

from tests.support.backends import on_backend
from tests.support.popup import Popup, badge_becomes
from tests.support.service import eventually, in_flight
from tests.support.shared import SharedSession
from tests.support.site import Site


@pytest.fixture(scope="module")
def reins(tmp_path_factory):
    # A space and a colon, which the URL of a socket in this home could not hold.
    with on_backend("chrome", tmp_path_factory.mktemp("home") / "a b:c") as service:
        yield service


@pytest.fixture
def chrome(reins):
    return reins.far


@pytest.fixture(scope="module")
def agent(reins):
    with SharedSession(reins.connect()) as shared:
        yield shared


@pytest.fixture
def other_site():
    with contextlib.closing(Site()) as served:
        yield served


async def front_tab(chrome):
    return await chrome.in_extension("chrome.tabs.query({active: true}).then(([tab]) => tab.url)")


async def test_three_sessions_share_one_chrome_and_keep_to_their_own_tabs(reins, chrome, site, counter):
    own = await chrome.open(site.page("<title>Private</title>Mine", "/own"))
    async with reins.connect() as ann, reins.connect() as bob, reins.connect() as cy:
        agents = {"ann": ann, "bob": bob, "cy": cy}
        refs = {name: await counter.open(agent, name) for name, agent in agents.items()}
        await ann.ok("tabs", action="new", url=site.page("Second", "/second"))
        for name, agent in agents.items():
            listing = (await agent.ok("tabs", action="list")).text
            assert [other for other in (*agents, "Private") if f"={other}" in listing or f"· {other}" in listing] == [
                name
            ]
        await bob.fails("NO_ACTIVE_TAB", "snapshot", tabId=2)
        await bob.fails("NO_ACTIVE_TAB", "tabs", action="close", tabId=2)
        await bob.fails("STALE_REF", "click", ref=refs["ann"])
        await bob.fails("STALE_REF", "batch", actions=[{"name": "click", "input": {"ref": refs["cy"]}}])
        await bob.fails("NO_ACTIVE_TAB", "batch", actions=[{"name": "view", "input": {"tabId": 2}}])
        await bob.ok("click", ref=refs["bob"])
        assert [counter.count(name) for name in agents] == [0, 1, 0]

        groups = await chrome.in_extension("""chrome.tabGroups.query({}).then((all) => Promise.all(all.map(
            async ({id, title}) => [title, (await chrome.tabs.query({groupId: id})).length])))""")
        titles = [f"{agent.name} · {reins.session(agent)['id']}" for agent in agents.values()]
        assert [dict(groups)[title] for title in titles] == [2, 1, 1]
        assert await front_tab(chrome) == site.url("/own")
        assert (await badge_becomes(chrome, str(len(reins.status()["sessions"])))) == "green"
        touched = "chrome.tabs.query({title: 'Private'}).then(([tab]) => chrome.debugger.detach({tabId: tab.id}))"
        assert "not attached" in await chrome.in_extension(f"{touched}.catch((error) => error.message)")

        freeze = "<button onclick='navigator.sendBeacon(`/frozen`); for (;;);'>Freeze</button>"
        site.routes["/freeze"] = freeze
        await cy.ok("navigate", url=site.url("/freeze", host="localhost"))
        async with in_flight(cy, "click", text="Freeze") as frozen:
            await eventually(lambda: site.received("/frozen"))
            await bob.ok("click", ref=refs["bob"])
            assert (counter.count("bob"), frozen) == (2, [])
            reins.command("Stop", session=reins.session(cy)["id"])
    await eventually(lambda: [url for url in chrome.urls() if str(site.port) in url] == [own["url"]])
    await chrome.send("Target.closeTarget", targetId=own["id"])


async def test_a_popup_joins_its_session_and_leaves_the_person_their_tab(chrome, agent, site):
    watched = await front_tab(chrome)
    await agent.ok("navigate", url=site.page(f"<a target=_blank href={site.page('Inside', '/inside')}>Open</a>"))
    opened = (await agent.ok("click", text="Open")).text
    number = int(opened.partition("! tab ")[2].split()[0])
    assert "Inside" in (await agent.ok("wait_for", tabId=number, text="Inside")).text
    assert await front_tab(chrome) == watched
    await agent.ok("tabs", action="close", tabId=number)
    assert "cut a tab off" not in (await agent.ok("snapshot")).text


async def test_the_person_shares_a_tab_and_controls_the_session_from_the_popup(reins, chrome, site, counter):
    own = await chrome.open(counter.url())
    popup = await Popup.open(chrome)
    async with reins.connect() as agent:
        session = reins.session(agent)["id"]
        assert f"ws://127.0.0.1:{reins.environ['REINS_LINK_PORT']}/mcp" in await popup.shows("Connected")
        await popup.press("Share this tab", session)
        await popup.shows("has this tab")
        await agent.ok("click", ref=(await agent.ok("snapshot")).ref('"Count"'))
        await agent.fails("STALE_REF", "hover", ref="zz9")
        assert counter.count() == 1
        calls = (await popup.shows("stale ref")).partition("LAST CALLS")[2].split()
        assert [word for word in calls if word in ("hover", "click", "snapshot")][:3] == ["hover", "click", "snapshot"]

        for label, state, code in (("Stop", "stopped", "STOPPED"), ("Take over", "taken_over", "TAKEN_OVER")):
            await popup.press(label, session)
            await eventually(lambda state=state: reins.session(agent)["state"] == state)
            await agent.fails(code, "click", text="Count")
            assert await badge_becomes(chrome, "II") == "amber"
            await popup.press("Resume", session)
            await eventually(lambda: reins.session(agent)["state"] == "ready")
        await agent.ok("click", ref=(await agent.ok("snapshot")).ref('"Count"'))
        assert counter.count() == 2

        await popup.press("Take tab back", session)
        await popup.press("Share this tab", session)
        while "counter" not in (listing := (await agent.ok("tabs", action="list")).text):
            pass
        number = next(line.split()[1] for line in listing.splitlines() if "counter" in line)
        assert "counter" not in (await agent.ok("tabs", action="close", tabId=int(number))).text
        await popup.press("Share this tab", session)
        await popup.shows("has this tab")
    await eventually(lambda: all(each["id"] != session for each in reins.status()["sessions"]))
    assert await chrome.evaluate(own, "seen.textContent") == "2 clicks"
    await popup.close()
    await chrome.send("Target.closeTarget", targetId=own["id"])


async def test_a_shared_page_keeps_its_own_globals_working(reins, chrome, site):
    html = """<p>Idle</p><button onclick="work()">Go</button><script>
      var Cache = class { keys() { return ["own"] } };
      var Promise = class { then() { throw new Error("not a native promise") } };
      var work = () => fetch("").then(() => document.querySelector("p").textContent = new Cache().keys()[0]);
    </script>"""
    own = await chrome.open(site.page(html))
    popup = await Popup.open(chrome)
    async with reins.connect() as agent:
        await popup.press("Share this tab", reins.session(agent)["id"])
        await popup.shows("has this tab")
        reply = await agent.ok("click", ref=(await agent.ok("snapshot")).ref('"Go"'), expect="own")
        assert reply.text.splitlines()[1:] == ['- text "Idle"', '+ text "own"']
    await popup.close()
    await chrome.send("Target.closeTarget", targetId=own["id"])


async def test_each_origin_needs_the_site_grant_for_pages_cookies_and_requests(reins, chrome, site, other_site):
    other_site.routes["/"] = (200, {"Set-Cookie": "login=hers"}, "Signed in")
    elsewhere = other_site.url("/", host="localhost")
    await chrome.send("Target.closeTarget", targetId=(await chrome.open(elsewhere))["id"])
    other_site.requests.clear()
    popup = await Popup.open(chrome)
    async with reins.connect("--grants.site=ask", "--grants.cookies=allow", "--grants.request=allow") as agent:
        session = reins.session(agent)["id"]
        async with in_flight(agent, "navigate", url=site.page(f"<a href={elsewhere}>Away</a>")) as answers:
            await popup.shows(f"use {site.url('')} as you")
            assert (site.requests, await badge_becomes(chrome, "?")) == ([], "amber")
            await popup.press("Allow this session", session)
        assert "Away" in answers[0].text
        async with in_flight(agent, "click", text="Away") as answers:
            # The popup polls, so it may still show the first request's buttons.
            await popup.shows(f"use {other_site.url('', host='localhost')} as you")
            await popup.press("Deny", session)
        assert answers[0].code == "GRANT_DENIED"
        async with reins.answering("Deny", "site"):
            await agent.fails("GRANT_DENIED", "get_cookie", url=elsewhere)
        await agent.fails("CROSS_ORIGIN_DENIED", "request", url=elsewhere)
        assert other_site.received("/") == []
        async with reins.answering(grant="site", span="session"):
            assert "hers" in (await agent.ok("get_cookie", url=elsewhere)).text
        await agent.ok("click", text="Away")
        await agent.ok("request", url="/api")
        assert other_site.received("/api")[0].headers["Cookie"] == "login=hers"
        reins.command(
            "Revoke", id=next(each["id"] for each in reins.status()["grants"] if "localhost" in each["scope"])
        )
        async with reins.answering("Deny", "site"):
            await agent.fails("GRANT_DENIED", "request", url="/api")
        assert len(other_site.received("/api")) == 1
    await popup.close()


async def test_no_page_reaches_the_link(reins, chrome, agent, site):
    address = f"127.0.0.1:{reins.environ['REINS_LINK_PORT']}"
    await agent.fails("CROSS_ORIGIN_DENIED", "navigate", url=f"http://{address}/mcp")
    await agent.fails("INVALID_URL", "navigate", url=chrome.worker()["url"].replace("worker.mjs", "popup.html"))
    key = chrome.worker()["url"].replace("chrome/worker.mjs", "pairing.json")
    page = await chrome.open(site.page("A page"))
    opens = f"new Promise((say) => Object.assign(new WebSocket('ws://{address}/mcp'), {{onopen: say, onerror: say}}))"
    assert await chrome.evaluate(page, f"{opens}.then((event) => event.type)") == "error"
    assert await chrome.evaluate(page, f"fetch('{key}').then(() => 'read', () => 'refused')") == "refused"
    await chrome.send("Target.closeTarget", targetId=page["id"])


async def test_a_tab_that_chrome_cuts_off_comes_back_as_it_was(agent, site):
    site.routes["/mail"] = (302, {"Location": "mailto:a@b.test"}, "")
    page = await agent.ok("navigate", url=site.page("<input aria-label=Note><a href=/mail>Write</a>", "/page0"))
    await agent.ok("type", ref=page.ref('"Note"'), text="kept")
    assert "cut a tab off" in (await agent.ok("click", text="Write")).text
    while "page0" not in (await agent.ok("tabs", action="list")).text:
        pass
    assert '"kept"' in (await agent.ok("snapshot")).text


async def test_news_of_a_cut_off_tab_may_come_long_after_the_click_has_failed(chrome, agent, site):
    busy = "document.body.insertAdjacentHTML('beforeend', '<iframe src=mailto:a@b.test>');"
    busy += "for (const end = Date.now() + 1000; Date.now() < end; );"
    await agent.ok("navigate", url=site.page(f'<button onclick="{busy}">Write</button>'))
    await chrome.in_extension("""{
      const get = chrome.tabs.get;
      chrome.tabs.get = async (id) => {
        chrome.tabs.get = get;
        await new Promise((resolve) => setTimeout(resolve, 800));
        return get(id);
      };
    }""")
    assert "cut a tab off" in (await agent.ok("click", text="Write")).text
    while "page0" not in (await agent.ok("tabs", action="list")).text:
        pass


async def test_only_the_sessions_downloads_are_taken(reins, chrome, agent, site, tmp_path):
    site.routes["/file"] = (200, {"Content-Disposition": "attachment; filename=hers.txt"}, "content")
    await agent.ok("navigate", url=site.page("<a target=_blank href=/file>Get</a>"))
    await agent.ok("click", text="Get")
    reins.command("Allow", id=(await reins.pending("download"))["id"], paths=[str(tmp_path / "saved.txt")])
    assert (tmp_path / "saved.txt").read_text() == "content"
    assert list(chrome.downloads.iterdir()) == []

    page = await chrome.open(site.page("<a href=/file>Get</a>"))
    await chrome.evaluate(page, "document.links[0].click()")
    await eventually((chrome.downloads / "hers.txt").exists)
    assert reins.requests() == []
    await chrome.send("Target.closeTarget", targetId=page["id"])


async def test_a_download_that_outlasts_its_session_leaves_no_file(reins, chrome, site):
    headers = {"Content-Disposition": "attachment; filename=endless.txt", "Content-Length": 10**9}
    site.routes["/endless"] = (200, headers, "x" * 100_000)

    def files():
        return list(chrome.downloads.glob("Reins in progress/*"))

    async with reins.connect() as leaver:
        await leaver.ok("navigate", url=site.page("<a href=/endless>Get</a>"))
        await leaver.ok("click", text="Get")
        await eventually(files)
    await eventually(lambda: not files(), within_s=15)
