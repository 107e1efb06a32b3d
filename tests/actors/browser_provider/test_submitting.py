"""`submit` stops when a field holds something other than what was typed."""

import json
import subprocess
from pathlib import Path

import pytest

from reins.actors.browser_provider.page.scripts import link
from tests.support.keyring import private_keyring
from tests.support.packages import NODE

FORM = "<form action=/sent><input aria-label=A name=a {}><button>Send</button></form>"
SECRET = "Tr0ub4dor-and-3-horses"

SAME = [
    ("5551234567", "(555) 123-4567"),
    ("5551234567", "+1 (555) 123-4567"),
    ("555-123-4567", "5551234567"),
    ("0612345678", "06.12.34.56.78"),
    ("01022030", "01.02.2030"),
    ("4242424242424242", "4242 4242 4242 4242"),
    ("1000", "$1,000.00"),
    ("1234.5", "1.234,50 €"),
    ("12.5", "12.50"),
    ("12", "12 kg"),
    ("sw1a1aa", "SW1A 1AA"),
    ("1230", "12/30"),
    (" Ada ", "Ada"),
    ("1/30", "01/30"),
    ("01/02/2030", "01.02.2030"),
    ("DE89 3704", "DE893704"),
]
DIFFERENT = [
    ("12.75", "13"),
    ("12.75", "1275"),
    ("12.75", "12.8"),
    ("1275", "12.75"),
    ("1.234", "1234"),
    ("-5", "5"),
    ("5", "-5"),
    ("01234", "1234"),
    ("12345", "123"),
    ("ada.lee@a.test", "adalee@a.test"),
    ("ann_lee-x@a.test", "annleex@a.test"),
    ("1/2", "12"),
    ("10.0.0.1", "10001"),
    ("Os", "Oslo"),
    ("Åse", "se"),
    ("tea", ""),
]


def test_formatting_is_no_difference():
    source = link(Path(__file__).parents[3] / "actors/browser_provider/page/compare-text.js")
    judge = f"console.log(JSON.stringify({json.dumps(SAME + DIFFERENT)}.filter((pair) => isSameValue(...pair))))"
    assert json.loads(subprocess.check_output([NODE], input=source + judge, text=True)) == [*map(list, SAME)]


@pytest.mark.parametrize("tool", ["type", "fill_form"])
@pytest.mark.parametrize(
    ("attributes", "held"),
    [("maxlength=4", "12.7"), ('onchange="value = Math.round(value)"', "13"), ('oninput="value = value | 0"', "")],
)
async def test_a_changed_value_is_not_submitted(agent, pages, site, tool, attributes, held):
    ref = (await pages.open(FORM.format(attributes))).ref('"A"')
    arguments = {"ref": ref, "text": "12.75"} if tool == "type" else {"fields": [{"ref": ref, "value": "12.75"}]}
    error = await agent.fails("TOOL_ERROR", tool, submit=True, **arguments)
    assert error["message"].startswith("Stopped before submitting")
    assert f'holds "{held}' in error["message"]
    assert not site.received("/sent")
    await agent.ok("press_key", key="Enter")
    assert len(site.received("/sent")) == 1


async def test_a_page_without_a_form_does_not_get_a_rounded_value(agent, pages):
    page = await pages.open("""<input aria-label=A onchange="value = Math.round(value)"
      onkeyup="event.key == 'Enter' ? tell(value) : event.key == 'Escape' && tell('end')">""")
    assert (
        '"13"' in (await agent.fails("TOOL_ERROR", "type", ref=page.ref('"A"'), text="12.75", submit=True))["message"]
    )
    await agent.ok("press_key", key="Escape")
    await pages.were_told("end")


@pytest.mark.parametrize(
    ("html", "sent"),
    [
        (FORM.format('onchange="value = Number(value).toLocaleString(`en`)"'), "123,456"),
        (FORM.format('id=a onkeydown="event.key == `Enter` && (a.form.onsubmit = () => a.value = `hash`)"'), "hash"),
        (FORM.format("maxlength=3 oninput='value[2] && nextSibling.focus()'><input name=b"), "123"),
    ],
)
async def test_masks_code_boxes_and_encoding_are_submitted(agent, pages, site, html, sent):
    await agent.ok("type", ref=(await pages.open(html)).ref('"A"'), text="123456", submit=True)
    assert [request.query["a"] for request in site.received("/sent")] == [sent]


@pytest.mark.parametrize("cutting", ["maxlength=12", "oninput='value = value.slice(0, 12)'"])
async def test_a_secret_that_a_field_cuts_is_not_submitted_or_shown(reins, pages, site, cutting):
    site.routes["/sent"] = lambda request: f"<title>{request.query['a']}</title>Hello {request.query['a']}"
    given = {"REINS_SECRET_KEY": SECRET, "REINS_SECRET_KEY_ORIGINS": site.url("")}
    async with reins.connect("--headless", env=given) as agent:
        page = await agent.ok("navigate", url=pages.serve(FORM.format(cutting)))
        answers = [await agent.call("type", ref=page.ref('"A"'), text="{{secret:KEY}}", submit=True)]
        assert answers[0].code == "TOOL_ERROR"
        assert not site.received("/sent")
        answers += [await agent.ok("click", text="Send"), await agent.ok("network_log")]
        answers += [await agent.ok("tabs", action="list")]
    assert site.received("/sent")[0].query == {"a": SECRET[:12]}
    assert not [answer.text for answer in answers if SECRET[:5] in answer.text]


@pytest.mark.backends("playwright")
async def test_a_keyring_secret_is_redacted_from_the_first_reply(own_reins, site, tmp_path):
    site.routes["/in"] = f"<script>alert('{SECRET}')</script>"
    with private_keyring(tmp_path / "keyring") as keyring:
        own_reins.cli("secret", "set", "key", "--origin", site.url(""), input=SECRET, env=keyring)
        async with own_reins.connect("--headless", env=keyring) as agent:
            await agent.ok("navigate", url=site.page(f"<a href={site.url('/in')}>In</a>", host="localhost"))
            assert 'alert "{{secret:KEY}}"' in (await agent.ok("click", text="In")).text


async def test_replies_hide_the_credentials_in_an_address(agent, site):
    url = site.page("<a href=# target=_blank onclick='return false'>Go</a>") + "?code=c0de1&token=t0ken2&page=7"
    answers = [await agent.ok("navigate", url=f"{url}#access_token=acc3ss"), await agent.ok("tabs", action="list")]
    answers += [await agent.call("wait_for", text="never", timeoutMs=1), await agent.call("click", text="never")]
    answers += [await agent.call("navigate", url="http://127.0.0.1:1/?code=c0de1&page=7")]
    for answer in answers:
        assert "page=7" in answer.text
        assert not any(value in answer.text for value in ("c0de1", "t0ken2", "acc3ss"))
