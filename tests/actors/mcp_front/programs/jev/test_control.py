"""The person's control over a run, and pages that do not hold still."""

import json
import re
import threading
from pathlib import Path

import pytest
import trio
from mcp.types import ElicitResult

from tests.support.decision_model import error
from tests.support.service import eventually, in_flight
from tests.support.site import Site

SEND = """<script>const post = async (what) => {
  await fetch("/did", {method: "POST", body: what}); document.body.append("All done") }</script>"""
# Runs each script that the test sends, then asks for the next.
PUPPET = "<script>(async () => { for (;;) eval(await (await fetch('/script')).text()) })()</script>"


def did(site):
    return [request.body.decode() for request in site.received("/did")]


def button(site, name, before="", goal=""):
    page = site.page(f"""{SEND}{before}<button onclick="post(this.textContent)">{name}</button>""")
    return {"startUrl": page, "goal": f'{goal}Click "{name}".', "expectedText": "All done"}


@pytest.fixture
def change(site):
    """Runs a script in a page that holds PUPPET, and returns once it has run."""
    scripts, asked, sent = [], threading.Semaphore(0), threading.Semaphore(0)

    def next_script(request):
        asked.release()
        sent.acquire(timeout=60)
        return scripts.pop() if scripts else "throw 0"

    def run(script):
        assert asked.acquire(timeout=30)
        scripts.append(script)
        sent.release()
        assert asked.acquire(timeout=30)
        asked.release()

    site.routes["/script"] = next_script
    yield run
    sent.release()


@pytest.fixture
def thinking(model):
    """Keeps the model from answering until it is set."""
    answering = threading.Event()
    model.tamper = lambda reply: answering.wait(60) and None
    yield answering
    answering.set()


@pytest.mark.parametrize("count", [2, 120])
async def test_rows_that_swap_between_choice_and_action(jev, model, site, change, count):
    rows = "".join(
        f'<tr><td id=r{at}>Row {at}.<td><button onclick="post(r{at}.textContent)">Open</button>' for at in range(count)
    )
    swap = "r0.textContent = 'Row 1.'; r1.textContent = 'Row 0.'"
    model.tamper = lambda reply: change(swap) if len(model.bodies) == 1 else None
    page = site.page(f"{SEND}<table>{rows}</table>{PUPPET}")
    result = await jev.ends("done", startUrl=page, goal='Click "Open" for "Row 1.".', expectedText="All done")
    assert did(site) == ["Row 1."]
    assert [event.get("outcome") for event in result["events"]] == ["the page changed first", None]


@pytest.mark.slow
async def test_a_target_that_never_holds_still_ends_the_run_but_a_clock_does_not(jev, model, site, change):
    model.tamper = lambda reply: change("document.querySelector('button').outerHTML += ''")
    result = await jev.ends("STALE_TARGET", **button(site, "Go", f"<p id=clock>0</p>{PUPPET}"))
    assert (did(site), result["requests"]) == ([], 3)
    model.tamper = lambda reply: change("clock.textContent++")
    await jev.ends("done", runId=result["runId"])
    assert did(site) == ["Go"]


async def test_nothing_is_done_on_a_bad_answer_or_a_failure(jev, model, site):
    model.tamper = lambda reply: reply["answers"]["click_target"].update(choice="e0")
    result = await jev.ends("BAD_ANSWER", **button(site, "Go"))
    model.tamper = lambda reply: error(503, "down", **{"Retry-After": "0"})
    await jev.ends("API_ERROR", runId=result["runId"])
    assert did(site) == []


async def test_the_time_budget_ends_a_wait_on_the_model(jev, site, thinking):
    await jev.ends("TIME_LIMIT", **button(site, "Go"), timeoutMs=1000)
    assert did(site) == []


async def test_a_stop_ends_the_wait_on_the_model_and_the_run_goes_on_after_a_resume(reins, jev, model, site, thinking):
    session = reins.session(jev.agent)["id"]
    async with in_flight(jev.agent, "jev_run", **button(site, "Go")) as answers:
        await eventually(lambda: model.bodies)
        reins.command("Stop", session=session)
    assert (answers[0].code, answers[0].error["outcome"]) == ("STOPPED", "not_delivered")
    assert not thinking.is_set()
    thinking.set()
    run_id = json.loads(answers[0].error["message"].rpartition("\n")[2])["runId"]
    await jev.ends("STOPPED", runId=run_id)
    assert (did(site), len(model.bodies)) == ([], 1)
    reins.command("Resume", session=session)
    await jev.ends("done", runId=run_id)
    assert did(site) == ["Go"]
    assert "browser_click" in reins.cli("log", session).stdout


async def test_a_stop_before_the_only_step_has_landed_says_that_nothing_did(reins, jev, site):
    drifting = "<style>button {animation: drift 9s linear} @keyframes drift {to {translate: 900px}}</style>"
    session = reins.session(jev.agent)["id"]
    async with in_flight(jev.agent, "jev_run", **button(site, "Go", before=drifting)) as answers:
        await eventually(lambda: "browser_click" in reins.session(jev.agent)["running"] or did(site))
        reins.command("Stop", session=session)
    reins.command("Resume", session=session)
    assert did(site) or answers[0].error["outcome"] == "not_delivered"


async def test_a_takeover_during_an_action_lets_it_finish_and_starts_no_other(reins, jev, model, site):
    session = reins.session(jev.agent)["id"]
    site.routes["/did"] = lambda request: reins.command("Takeover", session=session) and ""
    result = await jev.ends("TAKEN_OVER", **button(site, "Go") | {"expectedText": "Never"})
    reins.command("Resume", session=session)
    assert (did(site), result["steps"], result["error"]["outcome"]) == (["Go"], 1, "delivered")


async def test_paying_needs_the_person_even_where_decide_is_allowed(reins, jev, site):
    async with reins.answering("Deny", "commit"):
        result = await jev.ends("GRANT_DENIED", **button(site, "Pay now", "<p>Total $12</p>"))
    assert did(site) == []
    async with in_flight(jev.agent, "jev_run", runId=result["runId"]) as answers:
        request = await reins.pending("commit")
        assert (request["spans"], did(site)) == (["once"], [])
        assert 'click button "Pay now"' in request["detail"]
        assert "Total $12" in request["detail"]
        reins.command("Allow", id=request["id"])
    assert json.loads(answers[0].text)["events"][0]["approved"] is True
    assert did(site) == ["Pay now"]


async def test_an_approval_does_not_outlast_a_change_of_the_price(reins, jev, site, change):
    filler = "".join(f"<p>Line {at}</p>" for at in range(6))
    task = button(site, "Pay", f"<p id=total>$12</p>{filler}{PUPPET}")
    async with in_flight(jev.agent, "jev_run", **task) as answers:
        first = await reins.pending("commit")
        await trio.to_thread.run_sync(change, "total.textContent = '$900'")
        reins.command("Allow", id=first["id"])
        (second,) = await eventually(lambda: [each for each in reins.requests() if "$900" in each["detail"]])
        assert second["grant"] == "commit"
        reins.command("Deny", id=second["id"])
    assert (answers[0].code, did(site)) == ("GRANT_DENIED", [])


async def test_the_model_can_add_a_step_that_needs_the_person(reins, jev, site):
    async with reins.answering("Deny", "commit"):
        await jev.ends("GRANT_DENIED", **button(site, "Maksa", goal='Beware "Maksa". '))
    assert did(site) == []


@pytest.mark.parametrize(("answer", "ending", "choice"), [("Allow", "done", "true"), ("Deny", "GRANT_DENIED", "false")])
async def test_the_person_answers_a_confirm(reins, jev, model, site, answer, ending, choice):
    page = site.page(f"""{SEND}<button onclick="alert('Hello'); post(confirm('Truly?'))">Go</button>""")
    async with reins.answering(answer, "commit"):
        await jev.ends(ending, startUrl=page, goal='Click "Go".', expectedText="All done")
    assert await eventually(lambda: did(site)) == [choice]


async def test_a_password_in_values_is_typed_but_never_sent(jev, model, site):
    site.routes["/in"] = lambda request: f"""{SEND}<p>{request.query["pw"]}<button onclick="post('')">Next</button>"""
    fields = "<label>Password <input type=password name=pw></label> <label>Card number <input name=card id=card"
    fields += """ oninput="this.value = this.value.replace(/(\\d{4})(?=\\d)/g, '$1 ')"></label>"""
    values = {"password": "plum-Tree-88", "card number": "4242424242424242"}
    page = site.page(f"<form action=/in>{fields}<button>Enter</button></form>")
    goal = 'Use plum-Tree-88. Click "Enter". Click "Next".'
    result = await jev.ends("done", startUrl=page, goal=goal, values=values, expectedText="All done")
    assert [request.query for request in site.received("/in")] == [{"pw": "plum-Tree-88", "card": "4242 " * 3 + "4242"}]
    assert "plum-Tree" not in model.heard + json.dumps(result)
    assert "4242 4242" not in model.heard
    assert "42424242" not in model.heard


async def test_a_stored_secret_is_typed_only_on_its_origin_and_never_sent(jev, model, site):
    echo = """<title>{0}</title><p>Welcome, {0}</p><button onclick="post('')">Next</button>"""
    site.routes["/in"] = lambda request: SEND + echo.format(request.query["code"])
    site.routes["/"] = "<form action=/in><label>Code <input name=code></label><button>Enter</button></form>"
    task = {"goal": 'It is quince/Tart 77. Click "Enter". Click "Next".', "values": {"code": "{{secret:SHOP}}"}}
    await jev.ends("CROSS_ORIGIN_DENIED", **task, startUrl=site.url("/", "localhost"))
    result = await jev.ends("done", **task, startUrl=site.url(), expectedText="All done")
    assert [request.query for request in site.received("/in")] == [{"code": "quince/Tart 77"}]
    assert "Welcome, {{secret:SHOP}}" in model.heard
    assert "quince" not in model.heard + json.dumps(result) + Path(result["tracePath"]).read_text()


async def test_each_origin_is_granted_and_a_denied_frame_is_left_out(reins, model, site):
    advert = Site()
    advert.routes["/"] = "<p>Advert for you</p><button>Go</button>"
    site.routes["/in"] = f"""{SEND}<label>City <input id=city></label><button onclick="post(city.value)">Go</button>"""
    frames = f"<iframe src={advert.url()}></iframe><iframe src={site.url('/in', 'localhost')}></iframe>"
    task = {"startUrl": site.page(f"{frames}<p>After the frames"), "goal": 'Click "Go".', "values": {"city": "Oslo"}}
    asked = []

    async def person(context, params):
        asked.append((re.search(r"http\S+", params.message)[0], len(model.bodies)))
        answer = "Deny" if asked[-1][0] == advert.url("") else "Allow once"
        return ElicitResult(action="accept", content={"answer": answer})

    async with reins.connect("--headless", env=model.environ, elicitation_callback=person) as agent:
        result = json.loads((await agent.ok("jev_run", **task, expectedText="All done")).text)
    advert.close()
    assert asked == [(site.url(""), 0), (advert.url(""), 0), (site.url("", "localhost"), 0)]
    assert (result["status"], result["withheldFrames"], did(site)) == ("done", [advert.url("")], ["Oslo"])
    assert "After the frames" in model.heard
    assert "Advert" not in model.heard


@pytest.mark.slow
async def test_a_run_outlasts_the_call_deadline(reins, model, site, thinking, as_jev):
    task = button(site, "Go") | {"dryRun": True}  # on a loaded machine, so short a call is no time to act in
    async with reins.connect("--headless", "--tool-call-timeout-ms=6000", env=model.environ) as agent:
        jev = as_jev(agent)
        while (await agent.call("snapshot")).error:  # there, starting the browser can take several tries
            await trio.sleep(0.5)

        async def until(ending, **arguments):
            while (result := await jev.run(**arguments)).get("code", result["status"]) != ending:
                assert result.get("code") in (None, "TIMEOUT"), result
                arguments = {"runId": result["runId"], "dryRun": True}
            return result

        pending = await until("GRANT_PENDING", **task)
        assert (pending["error"]["outcome"], model.bodies) == ("not_delivered", [])
        reins.command("Allow", id=(await reins.pending("decide"))["id"], span="session")
        paused = await until("running", **task)
        assert paused["runId"] == pending["runId"]
        thinking.set()
        assert 'click button "Go"' in (await until("dry_run", runId=paused["runId"], dryRun=True))["message"]


async def test_the_tool_is_listed_only_with_a_key(reins, jev, model):
    async def names(agent):
        return [tool.name for tool in (await agent.client.list_tools()).tools]

    assert "jev_run" in await names(jev.agent)
    async with reins.connect("--headless", env=model.environ | {"TYPESAFE_API_KEY": ""}) as agent:
        assert "jev_run" not in await names(agent)
