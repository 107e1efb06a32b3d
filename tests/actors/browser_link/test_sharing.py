"""Tabs that both the person and the agent use, in the person's own Chrome."""

import re

import pytest
import trio

from tests.support.backends import await_extension, far_end, on_backend
from tests.support.popup import share_front_tab
from tests.support.processes import are_gone, family, kill
from tests.support.service import eventually, in_flight

CONTROL = 2


@pytest.fixture(scope="module")
def reins(tmp_path_factory):
    with on_backend("chrome", tmp_path_factory.mktemp("home")) as service:
        yield service


@pytest.fixture
async def chrome(reins):
    """Closes the tabs that a test leaves. Its session may be closing some too."""
    yield reins.far
    left = "chrome.tabs.query({url: 'http://*/*'})"
    await reins.far.in_extension(
        f"{left}.then((tabs) => Promise.allSettled(tabs.map(({{id}}) => chrome.tabs.remove(id))))"
    )


async def listing_with(agent, text):
    with trio.fail_after(30):
        while text not in (listing := (await agent.ok("tabs", action="list")).text):
            await trio.sleep(0.02)
    return listing


async def group_title(chrome, url):
    return await chrome.in_extension(f"""chrome.tabs.query({{}}).then(async (tabs) => {{
        const tab = tabs.find((tab) => tab.url === "{url}");
        return tab && (tab.groupId < 0 ? "" : (await chrome.tabGroups.get(tab.groupId).catch(() => null))?.title);
    }})""")


async def group_becomes(chrome, url, title):
    with trio.fail_after(30):
        while await group_title(chrome, url) != title:
            await trio.sleep(0.05)


async def test_an_old_tab_number_never_reaches_the_persons_draft(own_reins, site):
    with far_end("chrome", own_reins) as chrome:
        draft = await chrome.open(site.page("<title>Draft</title><textarea id=note></textarea>"))
        await chrome.evaluate(draft, "note.value = 'Dear Ann'")
        async with own_reins.connect("--grants.site=allow") as agent:
            assert (await agent.ok("navigate", url=site.page("Mine"))).text.startswith("tab 1 · ")
            await share_front_tab(chrome, own_reins.session(agent)["id"])
            await listing_with(agent, "Draft")
            await agent.ok("tabs", action="close", tabId=1)
            doomed = family(service := own_reins.status()["pid"])
            kill(service)
            await eventually(lambda: are_gone(doomed))

            await_extension(own_reins)
            await agent.fails("OBSERVE_FIRST", "navigate", url=site.page("Elsewhere"))
            listing = await listing_with(agent, "Draft")
            for old in (1, 2):
                await agent.fails("NO_ACTIVE_TAB", "navigate", tabId=old, url=site.page("Elsewhere"))
            assert f"tab 3 · [shared] Draft · {draft['url']}" in listing
            assert await chrome.evaluate(draft, "note.value") == "Dear Ann"


async def test_a_shared_tab_is_marked_for_both_until_it_is_given_back(reins, chrome, site):
    def badge():
        front = "chrome.tabs.query({active: true})"
        return chrome.in_extension(f"{front}.then(([tab]) => chrome.action.getBadgeText({{tabId: tab.id}}))")

    own = await chrome.open(site.page("<title>Notes</title>"))
    async with reins.connect() as agent:
        posing = await agent.ok("navigate", url=(url := site.page("<title>[shared] Notes</title>")))
        assert posing.text.splitlines()[0] == f"tab 1 · (shared) Notes · {url}"
        await share_front_tab(chrome, reins.session(agent)["id"])
        await listing_with(agent, f"tab 2 · [shared] Notes · {own['url']}")
        later = await agent.ok("navigate", tabId=2, url=(url := site.page("<title>Later</title>")))
        assert later.text.splitlines()[0] == f"tab 2 · [shared] Later · {url}"
        await group_becomes(chrome, url, f"Shared with {agent.name}")
        assert await badge() == "AI"
        await agent.ok("tabs", action="close", tabId=2)
        await group_becomes(chrome, url, "")
        assert await badge() != "AI"


async def test_a_tab_at_an_origin_without_approval_is_not_described(reins, chrome, site):
    bank = site.page("<title>Overdraft</title>", "/account", host="localhost")
    own = await chrome.open(site.page(f"<title>Start</title><a href={bank} target=_blank>Bank</a>"))
    withheld = "tab 1 · [shared] [needs approval] · (hidden)"
    said = []
    async with reins.connect("--grants.site=ask") as agent:
        await share_front_tab(chrome, reins.session(agent)["id"])
        assert (await agent.ok("tabs", action="list")).text == withheld
        async with reins.answering(grant="site"):
            assert "Start" in (await agent.ok("snapshot")).text
        assert (await agent.ok("tabs", action="list")).text == withheld
        async with reins.answering(grant="site", span="session"):
            await agent.ok("snapshot")
        assert "Start" in (await agent.ok("tabs", action="list")).text

        said.append((await agent.ok("click", text="Bank")).text)
        assert "! tab 2 opened at a site that needs approval" in said[-1]
        said.append((await agent.fails("NO_ACTIVE_TAB", "snapshot", tabId=9))["message"])
        said.append((await agent.ok("tabs", action="close", tabId=2)).text)

        await chrome.send("Page.navigate", own, url=bank)
        said.append(await listing_with(agent, withheld))
        await chrome.evaluate(own, "setTimeout(() => alert('Overdraft'))")
        said.append(await listing_with(agent, "shows a dialog"))
        for tool, arguments in (("snapshot", {}), ("navigate", {"url": own["url"]}), ("console", {})):
            async with reins.answering("Deny", "site"):
                said.append((await agent.fails("GRANT_DENIED", tool, **arguments))["message"])
        assert [text for text in said if re.search("localhost|account|Overdraft", text)] == []
        assert "the site in tab 1" in said[-1]

        async with in_flight(agent, "snapshot") as answers:
            request = await reins.pending("site")
            assert request["scope"] == site.url("", host="localhost")
            reins.command("Allow", id=request["id"], span="always")
        assert 'alert \\"Overdraft\\"' in answers[0].text
        await agent.ok("dialog", accept=True)

    async with reins.connect("--grants.site=ask") as agent:
        await share_front_tab(chrome, reins.session(agent)["id"])
        assert (await agent.ok("tabs", action="list")).text == f"tab 1 · [shared] Overdraft · {bank}"
        reins.command("Revoke", id=reins.status()["grants"][0]["id"])
        await listing_with(agent, withheld)


@pytest.mark.parametrize("is_shared", [True, False])
async def test_a_new_tab_belongs_to_whoever_opened_it(reins, chrome, site, is_shared):
    hers = [site.page("Hers", f"/hers{number}") for number in range(4)]
    late = site.page("Late", "/late")
    framed = site.page(f"<a href={hers[3]} target=_blank>Framed</a>", host="localhost")
    url = site.page(f"""<a id=middle href={hers[0]}>Middle</a> <a id=control href={hers[1]}>Control</a>
        <a id=blank href={hers[2]} target=_blank>Blank</a> <iframe src={framed}></iframe>
        <button onclick="setTimeout(() => window.open('{late}'), 300)">Later</button>""")
    async with reins.connect() as agent:
        session = reins.session(agent)["id"]
        if is_shared:
            await chrome.open(url)
            await share_front_tab(chrome, session)
        else:
            await agent.ok("navigate", url=url)
        page = chrome.target_at(url)
        frame = await eventually(lambda: next((one for one in chrome.targets("iframe") if one["url"] == framed), None))
        clicks = [(page, "#middle", "middle"), (page, "#control", "left", CONTROL), (page, "#blank"), (frame, "a")]
        for click, opened in zip(clicks, hers, strict=True):
            await chrome.send("Target.activateTarget", targetId=page["id"])
            await agent.ok("press_key", key="Shift", tabId=1)
            await chrome.click(*click)
            await eventually(lambda opened=opened: chrome.target_at(opened))
            await group_becomes(chrome, opened, "")
        assert "pending" not in (await agent.ok("navigate", tabId=1, action="reload")).text

        await chrome.send("Target.activateTarget", targetId=page["id"])
        await agent.ok("click", text="Later", tabId=1)
        listing = await listing_with(agent, late)
        assert re.findall(r"^tab .*", listing, re.MULTILINE)[1:] == [f"tab 2 · untitled · {late}"]
        await group_becomes(chrome, late, f"{agent.name} · {session}")
        await chrome.send("Target.activateTarget", targetId=chrome.target_at(hers[0])["id"])
    await eventually(lambda: not chrome.target_at(late) and bool(chrome.target_at(url)) == is_shared)
    assert set(hers) <= set(chrome.urls())


async def test_a_shared_tabs_next_page_prompts_the_person_until_the_agent_acts(reins, chrome, site):
    asking = site.page("<script>print()</script>")
    tab = await chrome.open(site.page("<title>Mine</title>"))
    async with reins.connect() as agent:
        await agent.ok("tabs", action="list")
        await share_front_tab(chrome, reins.session(agent)["id"])
        await listing_with(agent, "[shared] Mine")
        await agent.ok("snapshot")
        await chrome.evaluate(tab, f"location = '{asking}'")
        await listing_with(agent, asking)
        assert "declined" not in (await agent.ok("snapshot")).text
        assert "asked to print" in (await agent.ok("navigate", url=f"{asking}?again")).text
