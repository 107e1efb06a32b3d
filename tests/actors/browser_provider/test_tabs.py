"""Navigation, tabs and dialogs."""

import re
import socket
import threading
import time

import pytest
import trio

from tests.support.service import eventually


def tab_of(answer):
    return int(answer.text.split()[1])


@pytest.fixture
async def closing(agent):
    """Closes the tabs that a test opened."""
    yield
    for number in re.findall(r"^tab (\d+)", (await agent.ok("tabs", action="list")).text, re.MULTILINE)[1:]:
        await agent.ok("tabs", action="close", tabId=number)


async def test_history_reload_and_viewport(agent, pages):
    first = await pages.open("<script>onpageshow = () => tell(['one', innerWidth])</script><a href=#>One</a>")
    await pages.open("Two")
    assert '"One"' in (await agent.ok("navigate", action="back")).text
    await agent.fails("STALE_REF", "click", ref=first.ref('"One"'))
    await agent.ok("navigate", action="reload", width=400, height=600)
    assert '"Two"' in (await agent.ok("navigate", action="forward", width=1280, height=720)).text
    await agent.fails("INVALID_ARGUMENT", "navigate", action="forward")
    await pages.were_told(["one", 1280], ["one", 1280], ["one", 400])


async def test_a_fragment_of_the_same_page(agent, pages):
    url = pages.serve(
        "<p>Home</p><script>onhashchange = () => setTimeout(() => $('p').innerText = 'Route', 80)</script>"
    )
    await agent.ok("navigate", url=url)
    assert (await agent.ok("navigate", url=f"{url}#r")).text.endswith('#r\ntext "Route"')


async def test_failures_are_named(agent, pages, site):
    site.routes["/broken"] = lambda _: (500, {}, "")
    site.routes["/stuck"] = lambda _: time.sleep(10) or ""
    assert "HTTP 404" in (await agent.ok("navigate", url=site.url("/absent"))).text
    assert "HTTP 500" in (await agent.fails("TOOL_ERROR", "navigate", url=site.url("/broken")))["message"]
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unheard.getsockname()[1]}"
        assert "refused" in (await agent.fails("TOOL_ERROR", "navigate", url=address))["message"]
        await pages.open(f"<a href='http://{address}'>Go</a>")
        assert "! the page did not load: the connection was refused" in (await agent.ok("click", text="Go")).text
    await agent.fails("INVALID_URL", "navigate", url="file:///etc/hostname")
    await pages.open("Still here")
    await agent.fails("TIMEOUT", "navigate", url=site.url("/stuck"), timeoutMs=300)
    assert "Still here" in (await agent.ok("snapshot")).text


@pytest.mark.parametrize(
    ("kind", "answer", "told"),
    [
        ("alert", {"accept": True}, None),
        ("confirm", {"accept": False}, False),
        ("prompt", {"accept": True, "text": "Åse"}, "Åse"),
    ],
)
async def test_a_dialog_waits_for_its_answer(agent, pages, kind, answer, told):
    await pages.open(f"<button onclick='tell({kind}(`Sure?`)); innerText = `Over`'>Go</button>")
    assert f'\n{kind} "Sure?"\n' in (await agent.ok("click", text="Go")).text
    await agent.fails("DIALOG_OPEN", "snapshot")
    assert pages.told == []
    assert '~ button "Over"' in (await agent.ok("dialog", **answer)).text
    await pages.were_told(told)
    await agent.fails("INVALID_ARGUMENT", "dialog", accept=True)


async def test_a_dialog_while_loading(agent, pages):
    assert 'alert "Hi"' in (await pages.open("<script>alert('Hi')</script>After")).text
    assert 'text "After"' in (await agent.ok("dialog", accept=True)).text


async def test_beforeunload(agent, pages):
    away = pages.serve("Away")
    await pages.open(f"<a href='{away}'>Leave</a><script>onbeforeunload = (e) => e.preventDefault()</script>")
    assert "\nbeforeunload " in (await agent.ok("click", text="Leave")).text
    assert "nothing changed" in (await agent.ok("dialog", accept=False)).text
    assert "\nbeforeunload " in (await agent.ok("navigate", url=away)).text
    assert 'text "Away"' in (await agent.ok("dialog", accept=True)).text


@pytest.mark.parametrize(
    "opener", ["<a target=_blank href='{}'>Go</a>", "<button onclick='window.open(`{}`)'>Go</button>"]
)
async def test_a_popup_is_named_and_can_close_itself(agent, pages, closing, opener):
    popup = pages.serve("<button onclick='tell(1).then(() => window.close())'>Allow</button>")
    await pages.open(opener.format(popup))
    number = re.search(rf"! tab (\d+) opened at {popup}", (await agent.ok("click", text="Go")).text)[1]
    assert '"Go"' in (await agent.ok("snapshot")).text
    assert "this tab has closed" in (await agent.ok("click", text="Allow", tabId=number)).text
    await pages.were_told(1)


@pytest.mark.backends("playwright", "remote", "remote-cdp")
async def test_a_popups_dialog_that_blocks_its_opener_is_named(agent, pages, closing):
    await pages.open("<button onclick='window.open().confirm(`Sure?`); tell(1)'>Go</button>")
    message = (await agent.fails("DIALOG_OPEN", "click", text="Go"))["message"]
    await agent.ok("dialog", accept=True, tabId=re.search(r"dialog in tab (\d+)", message)[1])
    await pages.were_told(1)


async def test_with_two_tabs_a_call_must_say_which(agent, pages, closing):
    first = await pages.open("<button onclick='tell(1)'>Go</button>")
    second = await agent.ok("tabs", action="new", url=pages.serve("<button onclick='tell(2)'>Go</button>"))
    assert f"tab {tab_of(second)} · Test" in (await agent.fails("NO_ACTIVE_TAB", "click", text="Go"))["message"]
    await agent.ok("click", ref=first.ref('"Go"'))
    await agent.fails("INVALID_ARGUMENT", "click", ref=first.ref('"Go"'), tabId=tab_of(second))
    await agent.ok("tabs", action="switch", tabId=tab_of(second))
    await agent.ok("click", text="Go")
    await pages.were_told(1, 2)


async def test_three_callers_run_side_by_side_and_see_only_their_own(agent, pages, site, closing):
    together = threading.Barrier(3, timeout=20)
    site.routes["/meet"] = lambda _: str(together.wait())

    async def caller(name):
        url = pages.serve(
            f"<p>{name}</p><button onclick='fetch(`/meet?{name}`).then(() => $(`p`).append(`+`))'>Go</button>"
        )
        page = await agent.ok("tabs", action="new", url=url)
        for count in (1, 2):
            reply = await agent.ok("click", ref=page.ref('"Go"'), expect=name + "+" * count)
            assert reply.text.splitlines()[1:] == [
                f'- text "{name}{"+" * (count - 1)}"',
                f'+ text "{name}{"+" * count}"',
            ]

    async with trio.open_nursery() as nursery:
        for name in ("ann", "bob", "cy"):
            nursery.start_soon(caller, name)
    assert not together.broken


async def test_calls_to_one_tab_do_not_interleave(agent, pages):
    page = await pages.open("<input aria-label=F><button onclick='tell($(`input`).value)'>Go</button>")
    async with trio.open_nursery() as nursery:
        for letter in "abc":
            nursery.start_soon(lambda text: agent.ok("type", ref=page.ref('"F"'), text=text), letter * 4)
    await agent.ok("click", text="Go")
    assert sorted(re.findall("....", pages.told[0])) == ["aaaa", "bbbb", "cccc"]


async def test_a_popup_that_moves_on_before_it_is_used_loses_its_first_title(agent, pages, site):
    last = site.page("<title>Last</title><script>fetch('/arrived')</script>")
    first = site.page("<title>First</title>")
    page = await pages.open(f"""<button onclick="popup = window.open('{first}')">Open</button>
      <button onclick="popup.location = '{last}'">Move</button>""")
    popup = int(re.search(r"! tab (\d+) opened", (await agent.ok("click", ref=page.ref('"Open"'))).text)[1])
    while "· First ·" not in (await agent.ok("tabs", action="list")).text:
        pass
    await agent.ok("click", ref=page.ref('"Move"'))
    await eventually(lambda: site.received("/arrived"))
    assert "First" not in (await agent.ok("console", tabId=popup)).text
    await agent.ok("tabs", action="close", tabId=popup)
