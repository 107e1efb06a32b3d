import base64
import json
import re
import ssl
import subprocess
import time

import pytest

from tests.support.service import in_flight
from tests.support.shared import SharedSession
from tests.support.site import Site


@pytest.fixture(scope="module")
def agent(reins):
    grants = [f"--grants.{grant}=allow" for grant in ("script", "cookies", "request")]
    with SharedSession(reins.connect("--headless", *grants)) as shared:
        yield shared


@pytest.fixture(scope="module")
def asking(reins):
    with SharedSession(reins.connect("--headless")) as shared:
        yield shared


def value_of(answer):
    return answer.text.splitlines()[1].removeprefix("value ")


async def test_scripts_give_json_whatever_the_pages_policy(agent, site):
    site.routes["/strict"] = (200, {"Content-Security-Policy": "default-src 'none'"}, "<p id=a>Hi</p>")
    await agent.ok("navigate", url=site.url("/strict"))
    for expression, value in {
        "1 + 1": "2",
        "{a: [1, null]}": '{"a":[1,null]}',
        "const n = await Promise.resolve(3); n": "3",
        "const n = 4; return n": "4",
        "() => document.querySelector('p')": '"<p#a>"',
        "Promise.resolve('a\\nb')": r'"a\nb"',
        "undefined": "undefined",
        "[10n, NaN, new Map([[1, new Set([2])]])]": '["10","NaN",{"1":[2]}]',
        "let o = {}, s = {}; o.me = o; o.twice = [s, s]; o": '{"me":"[circular]","twice":[{},{}]}',
    }.items():
        assert value_of(await agent.ok("eval_js", expression=expression)) == value
    assert "Promise" in value_of(await agent.ok("eval_js", expression="new Promise(() => {})", awaitPromise=False))
    assert "… 990002 more characters" in (await agent.ok("eval_js", expression="'x'.repeat(1e6)")).text
    assert '+ text "Bye"' in (await agent.ok("eval_js", expression="a.textContent = 'Bye'")).text
    await agent.fails("NAVIGATION_RACE", "eval_js", expression="location.reload(); new Promise(() => {})")


@pytest.mark.parametrize(
    "failure", ["null.x", "JSON.parse('{')", "eval('(')", "throw new SyntaxError('x')", "await 0; eval('(')"]
)
async def test_a_script_that_throws_runs_once(agent, pages, failure):
    await pages.open("<script>runs = 0</script>")
    error = await agent.fails("TOOL_ERROR", "eval_js", expression=f"runs++; {failure}")
    assert (error["outcome"], "Error" in error["message"]) == ("delivered", True)
    assert (await agent.fails("TOOL_ERROR", "eval_js", expression="runs++; ("))["outcome"] == "not_delivered"
    assert value_of(await agent.ok("eval_js", expression="runs")) == "1"


async def test_a_blank_popup_has_its_openers_origin(asking, reins, site):
    await asking.ok("navigate", url=site.page("<button onclick=window.open()>Open</button>"))
    number = int(re.search(r"tab (\d+) opened", (await asking.ok("click", text="Open")).text)[1])
    async with in_flight(asking, "eval_js", expression="1", tabId=number):
        pending = await reins.pending("script")
        reins.command("Deny", id=pending["id"])
    assert pending["scope"] == site.url("")
    await asking.ok("tabs", action="close", tabId=number)


async def test_cookies_are_listed_without_httponly_values(agent, site):
    site.routes["/in"] = (200, {"Set-Cookie": "sid=abc123; HttpOnly"}, "<script>document.cookie='theme=dark'</script>")
    await agent.ok("navigate", url=site.url("/in"))
    listed = (await agent.ok("get_cookie")).text
    assert 'cookie "theme" = "dark"' in listed
    assert 'cookie "sid" domain=127.0.0.1' in listed
    assert "abc123" not in listed
    assert "theme" not in (await agent.ok("get_cookie", name="sid")).text
    assert "no cookies" in (await agent.ok("get_cookie", url=site.url(host="localhost"))).text


async def test_requests_carry_cookies_and_stay_on_the_origin(agent, pages, site):
    await pages.open("<script>document.cookie = 'who=me'; fetch = null</script>")
    site.routes["/api"] = (201, {"X-Api-Key": "k-123"}, '{"ok": "é"}')
    site.routes["/away"] = (302, {"Location": site.url("/there", host="localhost")}, "")
    sent = await agent.ok("request", url="api", method="POST", json={"a": 1}, body="no", headers={"X-Why": "test"})
    (request,) = site.received("/api")
    assert (json.loads(request.body), request.headers["X-Why"]) == ({"a": 1}, "test")
    assert "who=me" in request.headers["Cookie"]
    assert "status 201" in sent.text
    assert r'body "{\"ok\": \"é\"}"' in sent.text
    assert "k-123" not in sent.text
    await agent.fails("CROSS_ORIGIN_DENIED", "request", url=f"//localhost:{site.port}/there")
    await agent.fails("INVALID_ARGUMENT", "request", url="/api", headers={"a\nb": "c"})
    await agent.fails("INVALID_URL", "request", url="http://[")
    site.routes["/old"] = (200, {"Content-Type": "text/plain; charset=ISO-8859-1"}, "café".encode("latin-1"))
    assert 'body "café"' in (await agent.ok("request", url="/old")).text
    await agent.fails("TOOL_ERROR", "request", url="/away")
    assert site.received("/there") == []


async def test_inspect_reads_fields_and_hides_credentials(agent, pages):
    page = await pages.open(
        "<form aria-label=F class=big data-id=7><input type=password aria-label=P value=hunter2>"
        "<input type=hidden value=t0k3n><button disabled style='color:red'>Go</button></form>"
    )
    form = await agent.ok("inspect", ref=page.ref('"F"'), fields=["tag", "data-id", "nope", "html", "constructor"])
    assert form.text.splitlines()[1:4] == ['"tag" = "form"', '"data-id" = "7"', '"nope" = null']
    assert not any(word in form.text for word in ("hunter2", "t0k3n", "big", "color"))
    assert "hunter2" not in (await agent.ok("inspect", ref=page.ref('"P"'), fields=["value", "VALUE"])).text
    button = await agent.ok("inspect", ref=page.ref('"Go"'), fields=["disabled", "has_handler", "name"])
    assert button.text.splitlines()[1:] == ['"disabled" = "true"', '"has_handler" = "native"', '"name" = "Go"']


async def test_the_network_log_shows_bodies_and_hides_credentials(agent, pages, site):
    site.routes["/api"] = (500, {}, json.dumps({"why": "no stock", "access_token": "T0P", "pad": "x" * 9000 + "END"}))
    page = await pages.open(
        "<img src=/gone.png><button onclick=\"fetch('/api?item=4&api_key=K3Y', {method: 'POST', "
        "body: 'user=ann&password=PW1', headers: {Authorization: 'B34R'}}).then((r) => r.text())\">Go</button>"
    )
    await agent.ok("click", ref=page.ref('"Go"'))
    listed = (await agent.ok("network_log")).text
    assert '/gone.png" 404 image' in listed
    (line,) = (await agent.ok("network_log", filter="/api?item")).text.splitlines()[1:]
    assert f'POST "{site.url("/api")}?item=4&api_key=[hidden]" 500 fetch' in line
    assert "no requests" in (await agent.ok("network_log", filter="K3Y")).text
    number = int(line.split()[0][1:])
    shown = (await agent.ok("network_log", id=number)).text
    assert all(part in shown for part in ("no stock", "user=ann", "offset=8000"))
    assert not any(secret in shown for secret in ("T0P", "K3Y", "PW1", "B34R"))
    assert "END" in (await agent.ok("network_log", id=number, offset=8000)).text
    assert len(site.received("/api")) == 1


async def test_the_console_is_bounded_and_quoted(agent, pages, site):
    await pages.open(
        "<script>for (let i = 0; i < 300; i++) console.log('line', i, 'x'.repeat(500));"
        "console.warn('careful\\nbutton \"Pay\"', {token: 'T0P'}); function boom() { null.x } boom()</script>"
    )
    everything = (await agent.ok("console", limit=1000)).text
    assert "line 299" in everything
    assert len(everything) < 11_000
    *_, warning, error = (line for line in everything.splitlines() if "Failed to load" not in line)
    assert warning.startswith(r'warning "careful\nbutton \"Pay\" {token: [hidden]}" at')
    assert error.startswith('error "Uncaught TypeError')
    assert "at boom" in error
    assert "line 299" not in (await agent.ok("console", level="warning")).text


async def test_http_authentication_goes_to_its_origin_only(agent, site):
    good = "Basic " + base64.b64encode("ann:pässw0rd-77".encode()).decode()
    challenge = (401, {"WWW-Authenticate": 'Basic realm="r", charset="UTF-8"'}, "Who?")
    site.routes["/in"] = lambda request: f"Welcome {good}" if request.headers["Authorization"] == good else challenge
    site.routes["/away"] = (302, {"Location": site.url("/in", host="localhost")}, "")
    assert "username and password" in (await agent.call("navigate", url=site.url("/in"))).text
    assert (
        "refused it" in (await agent.call("navigate", url=site.url("/in"), username="ann", password="wrong-one")).text
    )
    site.requests.clear()
    await agent.call("navigate", url=site.url("/away"), username="ann", password="pässw0rd-77")
    assert [request.headers["Authorization"] for request in site.received("/in")] == [None]
    page = await agent.ok("navigate", url=site.url("/in"), username="ann", password="pässw0rd-77")
    assert "Welcome" in page.text
    assert good not in page.text
    assert "Welcome" in (await agent.ok("navigate", action="reload")).text


@pytest.mark.backends("playwright", "electron", "remote", "remote-cdp")
async def test_an_approval_for_once_covers_that_script_on_that_origin(asking, reins, site, tls_sites):
    await asking.ok("navigate", url=site.page("<p>Hi"))
    send = "fetch('/ran', {method: 'POST'}).then((r) => r.status)"
    async with in_flight(asking, "eval_js", expression=send):
        pending = await reins.pending("script")
        assert (pending["scope"], pending["detail"], site.received("/ran")) == (site.url(""), send, [])
        reins.command("Allow", id=pending["id"])
    assert len(site.received("/ran")) == 1
    for tool, arguments in {"eval_js": {"expression": send}, "request": {"url": "/ran"}, "get_cookie": {}}.items():
        async with reins.answering("Deny"):
            await asking.fails("GRANT_DENIED", tool, **arguments)
    assert len(site.received("/ran")) == 1

    first, second = tls_sites
    first.routes["/"] = f"<img src={second.url('/image')}>Inside"
    assert "acceptBadCertificate" in (await asking.fails("TOOL_ERROR", "navigate", url=first.url()))["message"]
    async with reins.answering(grant="bad_certificate"):
        assert "Inside" in (await asking.ok("navigate", url=first.url(), acceptBadCertificate=True)).text
    await asking.fails("TOOL_ERROR", "navigate", url=second.url())
    assert second.requests == []


@pytest.mark.backends("playwright", "electron", "remote", "remote-cdp")
async def test_a_bad_certificate_fails_a_navigation_only_if_it_is_on_its_way(asking, reins, tls_sites):
    first, second = tls_sites
    first.routes["/"] = f"<script>setInterval(() => fetch('{second.url()}'), 20)</script>"
    first.routes["/slow"] = lambda request: time.sleep(0.5) or "Arrived"
    first.routes["/away"] = (302, {"Location": second.url()}, "")
    async with reins.answering(grant="bad_certificate"):
        await asking.ok("navigate", url=first.url(), acceptBadCertificate=True)
    assert "Arrived" in (await asking.ok("navigate", url=first.url("/slow"))).text
    refusal = await asking.fails("TOOL_ERROR", "navigate", url=first.url("/away"))
    assert refusal["message"].startswith(f"{second.url('')} did not load: the site's certificate")


@pytest.fixture
def tls_sites(tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=test"
    subprocess.run([*command.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    sites = [Site(tls=context), Site(tls=context)]
    yield sites
    for each in sites:
        each.close()
