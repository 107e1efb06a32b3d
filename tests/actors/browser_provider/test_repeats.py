"""Nothing is done twice, and a reply never denies what was sent."""

import re

import pytest
import trio

from tests.support.backends import free_port
from tests.support.service import eventually
from tests.support.shared import SharedSession

from . import test_tabs

closing = test_tabs.closing
POST = "const r = await fetch('/order', {method: 'POST'});"
FORM = "<form method=post action=/order {}><input name=item value=tea><button>Order</button></form>"


@pytest.fixture(scope="module")
def agent(reins):
    with SharedSession(reins.connect("--headless", "--grants.script=allow")) as shared:
        yield shared


def posts(site):
    return sum(request.method == "POST" for request in site.received("/order"))


@pytest.mark.parametrize(
    "script",
    [
        f"{POST} await r.json()",
        f"{POST} return await r.json()",
        f"{POST} throw Object.assign(new SyntaxError('x'), {{stack: 'SyntaxError: x'}})",
        f"async function () {{ {POST} return r.json() }}",
    ],
)
async def test_a_script_that_throws_a_syntax_error_runs_once(agent, pages, site, script):
    site.routes["/order"] = "<p>Thank you</p>"
    await pages.open("")
    error = await agent.fails("TOOL_ERROR", "eval_js", expression=script)
    assert (error["outcome"], posts(site)) == ("delivered", 1)


async def test_a_script_that_does_not_parse_does_not_run(agent, pages, site):
    await pages.open("")
    error = await agent.fails("TOOL_ERROR", "eval_js", expression=f"{POST} )")
    assert (error["outcome"], posts(site)) == ("not_delivered", 0)
    assert "SyntaxError" in error["message"]


@pytest.mark.parametrize("cache", ["no-store", "max-age=60"])
async def test_a_form_is_sent_again_only_when_that_is_asked_for(agent, pages, site, cache):
    site.routes["/order"] = lambda _: (200, {"Cache-Control": cache}, "<a href=/next>Next</a>")
    site.routes["/next"] = "<p>Next page</p>"
    await pages.open(FORM.format(""))
    await agent.ok("click", text="Order")
    error = await agent.fails("INVALID_ARGUMENT", "navigate", action="reload")
    assert error["outcome"] == "not_delivered"
    await agent.ok("press_key", key="F5")
    await agent.ok("click", text="Next")
    reply = await agent.call("navigate", action="back")
    if not reply.error:  # it is refused where there is no cache
        for action in ("back", "forward"):
            reply = await agent.ok("navigate", action=action)
        await agent.fails("INVALID_ARGUMENT", "navigate", action="reload")
    assert "Next" in reply.text or "resubmit=true" in reply.text
    assert posts(site) == 1
    await agent.ok("navigate", action="back" if reply.error else "reload", resubmit=True)
    assert posts(site) == 2


async def test_a_form_that_opened_a_tab_is_not_sent_again(agent, pages, site, closing):
    site.routes["/order"] = "<p>Thank you</p>"
    await pages.open(FORM.format("target=_blank"))
    reply = await agent.ok("click", text="Order")
    popup = int(reply.text.split("! tab ")[1].split()[0])
    await agent.ok("wait_for", text="Thank you", tabId=popup)
    await agent.fails("INVALID_ARGUMENT", "navigate", action="reload", tabId=popup)
    assert posts(site) == 1


async def test_a_page_that_a_form_redirected_to_reloads(agent, pages, site):
    site.routes["/order"] = lambda _: (303, {"Location": "/thanks"}, "")
    site.routes["/thanks"] = "<p>Thank you</p>"
    await pages.open(FORM.format(""))
    await agent.ok("click", text="Order")
    for _ in range(2):
        await agent.ok("navigate", action="reload")
    assert (posts(site), len(site.received("/thanks"))) == (1, 3)


async def test_a_page_that_has_replaced_its_history_reloads_until_it_goes_back(agent, pages, site):
    site.routes["/order"] = "<button onclick=\"history.pushState(1, '', '/order?step=2')\">Next</button>"
    await pages.open(FORM.format(""))
    for text in ("Order", "Next"):
        await agent.ok("click", text=text)
    await agent.ok("navigate", action="back")
    await agent.fails("INVALID_ARGUMENT", "navigate", action="reload")
    await agent.ok("click", text="Next")
    await agent.ok("navigate", action="reload")
    assert [request.method for request in site.received("/order")] == ["POST", "GET"]


async def test_a_redirect_to_a_closed_port_was_delivered(agent, site):
    closed = f"http://127.0.0.1:{free_port()}/"
    site.routes["/confirm"] = lambda _: (302, {"Location": closed}, "")
    error = await agent.fails("TOOL_ERROR", "navigate", url=site.url("/confirm"))
    assert (error["outcome"], error["short_term"]) == ("delivered", False)
    assert f"redirected to {closed}" in error["message"]
    assert (await agent.fails("TOOL_ERROR", "navigate", url=closed))["outcome"] == "not_delivered"


SPY = """<script>for (const type of ["pointerdown", "mousedown", "mouseup", "click"])
  addEventListener(type, () => tell(type), true)</script>"""


async def test_a_swallowed_press_reaches_no_listener(agent, pages):
    await pages.park_mouse()
    await pages.open(f"""{SPY}<button id=b style="position: absolute; top: 200px">Go</button><script>
      b.onmouseover = () => b.style.left = b.offsetLeft + 150 + "px"</script>""")
    assert (await agent.fails("COVERED", "click", text="Go"))["outcome"] == "not_delivered"
    await agent.ok("eval_js", expression="await tell('end')")
    assert pages.told == ["end"]


async def test_a_press_that_the_page_may_have_heard_is_not_repeated(agent, pages):
    page = f"""{SPY}<button id=b style="position: absolute; top: 200px"
      onmouseover="style.left = offsetLeft + 150 + 'px'">Go</button>"""
    await pages.park_mouse()
    # By another frame's function, which leaves the page without the hook.
    rewriting = "document.body.appendChild(document.createElement('iframe')).contentDocument.open.call(document)"
    await agent.ok("eval_js", expression=f"{rewriting}; document.write({page!r}); document.close()")
    await agent.ok("snapshot")
    assert (await agent.fails("COVERED", "click", text="Go"))["outcome"] == "uncertain"
    await eventually(lambda: "click" in pages.told)
    assert pages.told.count("pointerdown") == 1


async def test_a_frame_that_comes_over_the_target_is_no_hit(agent, pages):
    await pages.park_mouse()
    await pages.open("""<button id=b onclick="tell('hit')" onmouseover="f.style.top = 0">Go</button>
      <iframe id=f style="position: absolute; left: 0; top: 300px" srcdoc="<p>Advert"></iframe>""")
    error = await agent.fails("COVERED", "click", text="Go")
    assert (error["outcome"], pages.told) == ("uncertain", [])


@pytest.mark.parametrize("event", ["mouseover", "mousedown"])
async def test_a_dialog_in_the_middle_of_a_click_leaves_it_uncertain(agent, pages, event):
    await pages.park_mouse()
    await pages.open(f"""<button on{event}="on{event} = null; alert('Wait')">Go</button>""")
    error = await agent.fails("DIALOG_OPEN", "click", text="Go")
    assert error["outcome"] == "uncertain"
    assert 'alert "Wait"' in error["message"]
    await agent.ok("dialog", accept=True)


async def test_a_dialog_on_a_drop_is_its_answer(agent, pages):
    await pages.open("<p draggable=true>Card<p ondragover='return false' ondrop=\"confirm('Move?')\">Bin")
    assert 'confirm "Move?"' in (await agent.ok("drag", text="Card", toText="Bin")).text
    await agent.ok("dialog", accept=True)


async def test_typing_that_a_dialog_cuts_short_says_so(agent, pages):
    page = await pages.open("""<form onsubmit="tell('sent')"><input aria-label=A
      oninput="value.length == 3 && alert('Three')"></form>""")
    reply = await agent.ok("type", ref=page.ref('"A"'), text="abcdef", submit=True)
    assert "the typing stopped at character 3 of 6" in reply.text
    assert "Enter was not pressed" in reply.text
    assert '= "abc"' in (await agent.ok("dialog", accept=True)).text
    assert pages.told == []


async def test_a_popup_is_named_to_the_tab_that_opened_it(agent, pages, site, closing):
    site.routes["/popup"] = "<title>Popup</title>"
    first = await pages.open("<button onclick=\"window.open('/popup')\">Go</button>")
    second = await agent.ok("tabs", action="new", url=pages.serve("<a href=/popup target=_blank>Go</a>"))
    tabs = [int(page.text.split()[1]) for page in (first, second)]
    replies = {}

    async def click(tab):
        replies[tab] = (await agent.ok("click", text="Go", tabId=tab)).text

    for _ in range(3):
        async with trio.open_nursery() as nursery:
            for tab in reversed(tabs):
                nursery.start_soon(click, tab)
        for tab, has_opener in zip(tabs, ("true", "false"), strict=True):
            (popup,) = re.findall(r"! tab (\d+) opened", replies[tab])
            await agent.ok("snapshot", tabId=popup)
            assert f"value {has_opener}" in (await agent.ok("eval_js", expression="!!opener", tabId=popup)).text
