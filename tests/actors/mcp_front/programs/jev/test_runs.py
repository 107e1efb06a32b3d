"""Whole runs, judged by what the page's server was sent."""

import json
import re
from pathlib import Path

import pytest

from tests.support.catalogue import editor, records

THANKS = "<h1>Thank you</h1>"


def form(site, fields, button="Save", **options):
    site.routes["/done"] = THANKS
    page = site.page(f'<form method="post" action="/done">{fields}<button>{button}</button></form>')
    return {"startUrl": page, "expectedText": "Thank you", **options}


def offered(model, question="click_target"):
    """The lines whose refs were options, in any request."""
    lines = set()
    for request in model.requests:
        options = request["questions"].get(question, {"criteria": {}})["criteria"]
        lines |= {line for line in request["state"]["page"] if set(re.findall(r"\[ref=(\w+)", line)) & set(options)}
    return lines


@pytest.mark.parametrize(("count", "mode", "requests"), [(180, "J0", 1), (180, "J1", 1), (1000, "J0", 5)])
async def test_the_right_record_among_look_alikes(jev, model, site, count, mode, requests):
    task, wanted = records(site, count, seed=f"{count}{mode}")
    result = await jev.ends("done", **task, mode=mode)
    assert [request.query["n"] for request in site.received("/record")] == [wanted]
    assert len(offered(model)) == count
    assert max(map(len, model.bodies)) < 48_000
    assert (result["evidence"], result["steps"], result["requests"]) == ("expected_text", 1, requests)
    assert task["expectedText"] not in model.heard


async def test_edit_confirm_and_save(jev, model, site):
    task, wanted = editor(site, seed=1)
    heard = []

    async def hear(progress, total, message):
        heard.append(message)

    reply = await jev.agent.client.call_tool("jev_run", task, progress_callback=hear)
    result = json.loads(reply.content[0].text)
    jev.tabs.add(result["tabId"])
    assert [request.form for request in site.received("/save")] == [wanted]
    assert (result["status"], result["requests"], len(model.requests)) == ("done", 6, 6)
    assert [event["action"] for event in result["events"]] == ["click", "click", "type", "click", "click", "click"]
    assert 'step 2: click button "Edit"' in heard
    trace = Path(result["tracePath"]).read_text()
    assert [json.loads(line)["kind"] for line in trace.splitlines()] == ["start", *["step"] * 6, "end"]
    assert wanted["phone"] not in trace


async def test_a_whole_form_from_one_request(jev, model, site):
    values = {f"part {number:02}": f"text {number}" for number in range(28)}
    fields = "".join(f'<label>{name.title()} <input name="{name}"></label>' for name in values)
    fields += """<label>Country <select name=country><option>Chile<option value=no>Norway | Svalbard</select></label>
    <label><input type=checkbox name=terms>Terms</label> <label><input type=checkbox name=news checked>Send news</label>
    <label><input type=radio name=size value=s checked>Small</label> <label><input type=radio name=size value=l>Large</label>
    <label>Arrival <input type=date name=arrival></label> <label>Untouched <input name=other value=kept></label>"""  # noqa: E501
    goal = 'Choose "Norway | Svalbard" in "Country". Tick "Terms". Untick "Send news". Tick "Large". Click "Save".'
    result = await jev.ends("done", **form(site, fields), goal=goal, values=values | {"arrival": "2030-12-31"})
    chosen = {"country": "no", "terms": "on", "size": "l", "arrival": "2030-12-31", "other": "kept"}
    assert [request.form for request in site.received("/done")] == [values | chosen]
    assert result["requests"] == 2


async def test_every_option_of_a_long_select_is_offered(jev, model, site):
    options = "".join(f"<option>Town {number}" for number in range(700))
    task = form(site, f"<label>Town <select name=town>{options}</select></label>")
    await jev.ends("done", **task, goal='Choose "Town 612" in "Town". Click "Save".')
    assert [request.form for request in site.received("/done")] == [{"town": "Town 612"}]
    assert all(f'option \\"Town {number}\\"' in model.heard for number in range(700))


def table(site, names):
    site.routes["/done"] = THANKS
    rows = "".join(f'<tr><td>{name}<td><a href="/done?n={at}">Open</a>' for at, name in enumerate(names))
    return {"startUrl": site.page(f"<table>{rows}</table>"), "expectedText": "Thank you"}


async def test_a_button_at_the_start_of_a_heat_keeps_its_row(jev, site):
    await jev.ends("done", **table(site, (f"Row {at}." for at in range(300))), goal='Click "Open" for "Row 254.".')
    assert [request.query for request in site.received("/done")] == [{"n": "254"}]


async def test_equal_candidates_in_different_heats_are_not_guessed_between(jev, site):
    names = [f"Twin {at}" if at in (3, 290) else f"Row {at}" for at in range(300)]
    result = await jev.ends("UNCERTAIN", **table(site, names), goal='Click "Open" for "Twin".')
    assert site.received("/done") == []
    assert re.search(r'"Twin 3 \| Open" \[ref=\w+\] at 0.48.*"Twin 290', result["message"])
    assert f'runId="{result["runId"]}"' in result["handoff"]


@pytest.mark.slow
async def test_a_search_a_popup_and_a_page_that_loads_as_it_scrolls(jev, site):
    site.routes["/done"] = THANKS
    site.routes["/found"] = """<div style="height:3000px">Results</div><script>onscroll = () => {
        onscroll = null; document.body.insertAdjacentHTML("beforeend", "<a href=/done target=_blank>Last one</a>")}</script>"""  # noqa: E501
    page = site.page("<form action=/found><input type=search name=q aria-label=Words></form>")
    goal = 'Press Enter. Scroll down. Click "Last one".'
    result = await jev.ends("done", startUrl=page, goal=goal, values={"words": 42}, expectedText="Thank you")
    jev.tabs.add(result["tabId"] - 1)
    assert [request.query for request in site.received("/found")] == [{"q": "42"}]
    assert result["url"] == site.url("/done")


async def test_typed_text_is_no_evidence(jev, site):
    task = form(site, "<label>Note <input></label>", goal="Just type.", values={"note": "Thank you"})
    result = await jev.ends("blocked", **task)
    assert result["steps"] == 1
    assert "expectedText is not on the page" in result["message"]


async def test_without_expected_text_the_result_says_that_the_model_judged(jev, site):
    task = form(site, "", goal='Click "Save". Expect "Thank you".', expectedText=None, maxSteps=1)
    result = await jev.ends("done", **task)
    assert (result["evidence"], result["verification"]) == ("model_judgment", "not_independently_verified")


async def test_the_models_judgment_does_not_stand_in_for_expected_text(jev, site):
    await jev.ends("blocked", **form(site, "", goal='Click "Save". Expect "Thank you".', expectedText="Receipt 17"))


async def test_budgets_end_a_run_that_can_then_be_continued(jev, model, site):
    task, wanted = editor(site, seed=2)
    dry = await jev.ends("dry_run", **task, dryRun=True)
    assert (dry["steps"], dry["requests"]) == (0, 1)
    assert wanted["customer"] in dry["message"]
    spent = await jev.ends("token_limit", runId=dry["runId"], maxInputTokens=dry["inputTokens"] + 200)
    assert spent["requests"] == 1
    halfway = await jev.ends("step_limit", runId=dry["runId"], maxInputTokens=50_000, maxSteps=3)
    assert halfway["steps"] == 3
    assert site.received("/save") == []
    await jev.ends("done", runId=dry["runId"], maxSteps=12)
    assert [request.form for request in site.received("/save")] == [wanted]


@pytest.mark.slow
async def test_a_stall_a_blocked_page_and_no_candidate(jev, site):
    page = site.page("""<button onclick="fetch('/more', {method: 'POST'})">More</button>""")
    await jev.ends("stalled", startUrl=page, goal='Click "More".')
    assert len(site.received("/more")) == 2
    await jev.ends("NO_CANDIDATE", startUrl=page, goal='Click "Less".')
    await jev.ends("blocked", startUrl=site.page("Solve the CAPTCHA <button>More</button>"), goal='Click "More".')


async def test_a_covered_target_is_a_setback_that_the_model_hears_of(jev, model, site):
    page = site.page("<button>More</button><div style='position:fixed;inset:0;background:white'></div>")
    result = await jev.ends("step_limit", startUrl=page, goal='Click "More".', maxSteps=1)
    assert (result["events"][0]["code"], result["takeoverAllowed"]) == ("COVERED", True)
    assert model.requests[1]["state"]["last_actions"] == ['click button "More" (failed: COVERED)']


async def test_a_failed_step_says_how_far_it_got(jev, site):
    page = site.page("<input aria-label=City oninput='zip.remove()'><input aria-label=Zip id=zip>")
    result = await jev.run(startUrl=page, goal="Fill it in.", values={"city": "Oslo", "zip": "0150"}, maxSteps=1)
    assert "\n! set 1 of 2 fields" in result["events"][0]["message"]


async def test_a_start_page_that_does_not_load(jev, site):
    site.routes["/loop"] = lambda request: (302, {"Location": "/loop"}, "")
    result = await jev.ends("TOOL_ERROR", startUrl=site.url("/loop"), goal="Anything.")
    assert "redirects in a loop" in result["message"]


async def test_bad_calls_name_their_cause(jev, site):
    good = {"goal": "Anything.", "startUrl": site.url()}
    for arguments, cause in [
        ({"goal": "Anything."}, "Give goal and startUrl"),
        ({"runId": "j0"}, "has no run 'j0'"),
        (good | {"values": {"none": "x"}}, "reserved"),
        (good | {"values": {"a": "x" * 4001}}, "limit is 4000"),
        (good | {"values": {"a": ["x"]}}, "must be text"),
        (good | {"values": dict.fromkeys(map(str, range(255)), "x")}, "limit is 254"),
        (good | {"maxSteps": 51}, "maxSteps"),
        (good | {"minProbability": 0}, "minProbability"),
    ]:
        assert cause in (await jev.agent.fails("INVALID_ARGUMENT", "jev_run", **arguments))["message"]
    await jev.agent.fails("INVALID_URL", "jev_run", goal="Anything.", startUrl="about:blank")
    assert site.requests == []
