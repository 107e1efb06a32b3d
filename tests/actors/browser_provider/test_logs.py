"""What the logs keep from the agent."""

import json
import re

import pytest

from tests.support.service import in_flight
from tests.support.shared import SharedSession

CARD = "4242 4242 4242 4242"
PAYING = f"""<button onclick="pay()">Pay</button><script>async function pay() {{
  const payment = {{number: "{CARD}", cvc: 73737, item: "teapot"}};
  const form = new FormData();
  form.append("pin", "86868");
  form.append("item", "teapot");
  for (const body of [JSON.stringify({{order: JSON.stringify(payment)}}), form,
                      new URLSearchParams({{order: JSON.stringify(payment)}})])
    await (await fetch("/pay?card=" + encodeURIComponent(payment.number), {{method: "POST", body}})).text();
  console.log(payment);
  throw new Error("declined " + JSON.stringify(payment));
}}</script>"""


@pytest.fixture(scope="module")
def agent(reins):
    flags = ["--grants.request=allow"] * (reins.environ.get("REINS_BACKEND") in ("chrome", "electron"))
    with SharedSession(reins.connect("--headless", *flags)) as shared:
        yield shared


async def numbers_of(agent, path):
    return [int(number) for number in re.findall(r"^#(\d+)", (await agent.ok("network_log", filter=path)).text, re.M)]


async def test_cards_and_nested_credentials_are_hidden_everywhere(agent, pages, site):
    site.routes["/pay"] = (402, {}, "<s:Fault><s:Item>teapot</s:Item><s:AuthToken>T0KEN</s:AuthToken></s:Fault>")
    await pages.open(PAYING)
    clicked = await agent.ok("click", text="Pay")
    assert ("request failed" in clicked.text, "uncaught error" in clicked.text) == (True, True)
    assert all(re.search(b"73737|86868", request.body) for request in site.received("/pay"))
    particulars = [await agent.ok("network_log", id=number) for number in await numbers_of(agent, "/pay")]
    assert [answer.text.count("teapot") for answer in particulars] == [2, 2, 2]
    for answer in (clicked, await agent.ok("console"), *particulars):
        assert "teapot" in answer.text
        assert re.findall(r"4242\D|73737|86868|T0KEN", answer.text.replace(str(site.port), "")) == []


async def test_a_long_credential_neither_shows_nor_shifts_the_rest_of_a_body(agent, pages, site):
    site.routes["/long"] = json.dumps({"credentials": ["T0KEN"] * 3000, "after": "teapot", "pad": "." * 9000})
    await pages.open("<script>fetch('/long').then((response) => response.text())</script>")
    (number,) = await numbers_of(agent, "/long")
    parts = [(await agent.ok("network_log", id=number, offset=offset)).text for offset in range(0, 40_000, 8000)]
    assert ["offset=" in part for part in parts] == [True, True, True, True, False]
    assert ("".join(parts).count("teapot"), "T0KEN" in "".join(parts)) == (1, False)


async def read_with_approval(agent, reins, site):
    """Listing asks nothing, each reading asks, and nothing is sent again."""
    site.routes["/account"] = "Balance 12"
    await agent.ok("navigate", url=site.page("<script>fetch('/account?a=b').then((got) => got.text())</script>"))
    (number,) = await numbers_of(agent, "/account")
    async with in_flight(agent, "network_log", id=number) as answers:
        pending = await reins.pending("request")
        reins.command("Allow", id=pending["id"])
    assert (pending["scope"], "read its requests and responses" in pending["wish"]) == (site.url(""), True)
    assert pending["detail"].endswith(f"GET {site.url('/account')}")
    assert "Balance 12" in answers[0].text
    async with reins.answering("Deny", "request"):
        await agent.fails("GRANT_DENIED", "network_log", id=number)
    assert len(site.received("/account")) == 1


@pytest.mark.backends("playwright", "chrome", "electron")
async def test_bodies_and_headers_need_a_grant_with_the_persons_logins(reins, site):
    kept = (f"--profile=logs-{site.port}", "--grants.keep_login=allow", "--grants.site=allow")
    async with reins.connect("--headless", *kept) as agent:
        await read_with_approval(agent, reins, site)


@pytest.mark.backends("playwright")
async def test_they_need_it_once_a_login_has_been_kept(own_reins, site):
    async with own_reins.connect("--headless") as agent:
        await agent.ok("snapshot")
        session = own_reins.session(agent)["id"]
        own_reins.command("Takeover", session=session)
        own_reins.cli("resume", session, "--keep-login", "work", person=True)
        await read_with_approval(agent, own_reins, site)
