from types import SimpleNamespace

import pytest

from reins.actors.mcp_front.programs.batch import run_batch
from reins.protocol.errors import Refusal
from reins.protocol.observations import Observation
from reins.protocol.tools import parse

SNAPSHOT = {"name": "snapshot"}


def click(ref):
    return {"name": "click", "input": {"ref": ref}}


@pytest.mark.parametrize(
    ("later", "code", "named"),
    [
        ([{"name": "type", "input": {"txt": "x"}}], "BATCH_INVALID_ITEM", "item 2: browser_type"),
        ([{"name": "navigate", "input": {"url": "file:///x"}}], "BATCH_INVALID_ITEM", "not file:"),
        ([{"name": "request_takeover"}], "BATCH_INVALID_ITEM", "not a browser tool"),
        ([{"name": "screenshot"}] * 2, "BATCH_INVALID_ITEM", "one screenshot"),
        ([{"name": "batch", "input": {"actions": []}}], "BATCH_NESTED", "item 2"),
        ([SNAPSHOT] * 50, "BATCH_TOO_LARGE", "at most 50"),
    ],
)
async def test_a_batch_is_validated_whole_before_it_starts(agent, counter, later, code, named):
    error = await agent.fails(code, "batch", actions=[click(await counter.open(agent)), *later])
    assert named in error["message"]
    assert (error["outcome"], counter.count()) == ("not_delivered", 0)


async def test_items_run_in_order_and_each_is_journalled(agent, counter, reins):
    button = await counter.open(agent)
    answer = await agent.ok("batch", actions=[click(button), click(button), {"name": "browser_screenshot"}])
    assert answer.text.startswith("batch: 3 done, 0 failed, 0 not started\n1. click: done\n")
    assert answer.text.index("1 clicks") < answer.text.index("2. click: done") < answer.text.index("2 clicks")
    assert (len(answer.images), counter.count()) == (1, 2)
    assert reins.cli("log", "-n", "3", reins.session(agent)["id"]).stdout.count("browser_click") == 2


@pytest.mark.parametrize(("stop_on_error", "last", "clicks"), [(True, "not started", 1), (False, "done", 2)])
async def test_a_failure_says_what_was_done(agent, counter, stop_on_error, last, clicks):
    button = await counter.open(agent)
    actions = [click(button), click("zz999999"), click(button)]
    error = await agent.fails("STALE_REF", "batch", actions=actions, stop_on_error=stop_on_error)
    assert "2. click: failed, STALE_REF, not_delivered" in error["message"]
    assert f"3. click: {last}" in error["message"]
    assert (error["outcome"], error["short_term"], counter.count()) == ("delivered", False, clicks)


async def test_a_failed_batch_says_that_its_screenshot_is_missing(agent, counter):
    await counter.open(agent)
    error = await agent.fails("STALE_REF", "batch", actions=[{"name": "screenshot"}, click("zz999999")])
    assert "! the screenshot is left out" in error["message"]


async def test_a_long_batch_says_what_it_left_out(agent, site):
    await agent.ok("navigate", url=site.page("".join(f"<p>Paragraph number {n} of many</p>" for n in range(2000))))
    text = (await agent.ok("batch", actions=[SNAPSHOT] * 20)).text
    assert len(text.encode()) < 24_000
    assert "1. snapshot: done\n(" in text
    assert "Paragraph number 0" in text.partition("20. snapshot: done")[2]


async def test_a_page_that_a_later_item_left_is_not_printed(agent, site):
    site.routes["/first"] = (404, {}, "<p>First page")
    second = site.page("""<p>Second page</p><button onclick="this.after('Saved')">Save</button>""")
    first, second, third = (
        {"name": "navigate", "input": {"url": url}} for url in (site.url("/first"), second, site.page("<p>Third page"))
    )
    save = {"name": "click", "input": {"text": "Save"}}
    text = (await agent.ok("batch", actions=[first, second, save, SNAPSHOT, third, SNAPSHOT])).text
    assert "/first\n… page left out: a later item left it\n! the server answered HTTP 404\n" in text
    assert [text.count(f"{which} page") for which in ("First", "Second", "Third")] == [0, 1, 2]
    assert '+ text "Saved"' in text


async def test_a_short_change_in_any_script_outlasts_its_page(agent, site):
    saved = "保存しました" * 40
    await agent.ok("navigate", url=site.page(f"""<button onclick="this.after('{saved}')">Save</button>"""))
    leave = {"name": "navigate", "input": {"url": site.page("<p>Next page")}}
    text = (await agent.ok("batch", actions=[{"name": "click", "input": {"text": "Save"}}, leave])).text
    assert f'+ text "{saved}"' in text


@pytest.mark.parametrize("final", ["STOPPED", "GRANT_PENDING"])
async def test_what_ended_a_batch_gives_its_code_and_nothing_invites_a_repeat(final):
    results = [Refusal("STALE_REF", "Gone."), Observation(), Refusal(final, "Repeat the call.")]

    async def submit(tool):
        if isinstance(result := results.pop(0), Refusal):
            raise result
        return result

    batch = parse("browser_batch", {"actions": [click("e1")] * 4, "stop_on_error": False})
    with pytest.raises(Refusal) as raised:
        await run_batch(SimpleNamespace(submit=submit, remaining_s=9), batch)
    assert raised.value.code == final
    assert raised.value.message.endswith("! items 1-2 ran; send only the rest, not the whole batch")
