import socket
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import trio
from trio_websocket import serve_websocket

from tests.support.network import run_isolated
from tests.support.service import eventually
from tests.support.shared import SharedSession
from tests.support.site import Site

# Each way for a page to reach TARGET. The page tells its own server when all have been tried.
WAYS_OUT = """<link rel=preconnect href=TARGET><link rel=prefetch href=TARGET/prefetch>
<link rel=stylesheet href=TARGET/style><script src=TARGET/script></script><img src=TARGET/image><img src=/redirect>
<iframe src=TARGET/frame></iframe><iframe src=FRAME></iframe><form action=TARGET/form method=post target=_blank></form>
<button onclick="window.open('TARGET/popup')">Pop</button><button onclick="document.forms[0].submit()">Post</button>
<script>
const ended = (source) => new Promise((resolve) => (source.onmessage = source.onopen = source.onerror = resolve));
navigator.sendBeacon("TARGET/beacon");
Promise.allSettled([
  fetch("TARGET/fetch", {mode: "no-cors"}), ended(new EventSource("TARGET/events")),
  ended(new WebSocket("TARGET/socket")), ended(new Worker("/worker.js")), ended(new SharedWorker("/worker.js").port),
  navigator.serviceWorker.register("/worker.js").then(() => navigator.serviceWorker.ready),
]).then(() => tell("tried"));
</script>"""
WORKER = """const tried = Promise.allSettled([fetch("TARGET/from-worker", {mode: "no-cors"}),
  new Promise((resolve) => (new WebSocket("TARGET/worker-socket").onerror = resolve))]);
tried.then(() => self.postMessage?.(1));
onconnect = (event) => tried.then(() => event.ports[0].postMessage(1));
oninstall = (event) => event.waitUntil(tried);"""
PATHS = "style script image redirected frame from-frame form popup beacon fetch events socket from-worker worker-socket"


async def try_every_way(agent, site, target):
    site.routes["/redirect"] = (302, {"Location": f"{target}/redirected"}, "")
    site.routes["/worker.js"] = (200, {"Content-Type": "text/javascript"}, WORKER.replace("TARGET", target))
    site.routes["/inner"] = f"<img src={target}/from-frame>"
    page = WAYS_OUT.replace("TARGET", target).replace("FRAME", site.url("/inner", "localhost"))
    site.requests.clear()
    opened = await agent.ok("tabs", action="new", url=site.page(f"<script>tell = () => fetch('/tried')</script>{page}"))
    await eventually(lambda: site.received("/tried"))
    replies = [opened, *[await agent.ok("click", ref=opened.ref(name)) for name in ('"Pop"', '"Post"')]]
    for line in (await agent.ok("tabs", action="list")).text.splitlines()[1:]:
        if line.startswith("tab "):
            await agent.call("tabs", action="close", tabId=int(line.split()[1]))
    return "".join(reply.text for reply in replies)


@pytest.fixture(scope="module")
def outside():
    served = Site("127.0.0.2")
    yield served
    served.close()


@pytest.fixture(scope="module")
def listed(reins):
    with SharedSession(
        reins.connect("--headless", "--allowed-origins=127.0.0.1,localhost", "--grants.cookies=allow")
    ) as shared:
        yield shared


@pytest.mark.backends("playwright")
async def test_nothing_reaches_an_origin_outside_the_list(listed, site, outside):
    await listed.ok("snapshot")
    assert f"blocked a request to {outside.url('')}" in await try_every_way(listed, site, outside.url(""))
    assert outside.requests == []


async def test_a_tab_cannot_be_taken_outside_the_list(listed, site, outside):
    site.routes["/away"] = (302, {"Location": outside.url()}, "")
    page = await listed.ok("navigate", url=site.page("<a href=/away>Leave</a>"))
    for tool, arguments, outcome in (
        ("navigate", {"url": outside.url()}, "not_delivered"),
        ("get_cookie", {"url": outside.url()}, "not_delivered"),
        ("click", {"ref": page.ref('"Leave"')}, "delivered"),
        ("navigate", {"url": site.url("/away")}, "delivered"),
    ):
        error = await listed.fails("CROSS_ORIGIN_DENIED", tool, **arguments)
        assert ("allowed_origins" in error["message"], error["outcome"]) == (True, outcome)
    assert 'link "Leave"' in (await listed.ok("snapshot")).text
    assert outside.requests == []
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        error = await listed.fails("TOOL_ERROR", "navigate", url=f"127.0.0.1:{silent.getsockname()[1]}")
    assert "cannot be reached" in error["message"] or "refused" in error["message"]  # the latter without the relay


@pytest.mark.backends("playwright")
async def test_by_default_everything_but_the_services_own_ports_is_reached(agent, reins, site, nursery):
    await agent.ok("snapshot")
    other = Site("127.0.0.2")
    await try_every_way(agent, site, other.url(""))
    assert set(PATHS.split()) - {request.path[1:] for request in other.requests} == set()
    other.close()

    async def echo(request):
        page = await request.accept()
        await page.send_message(f"{len(await page.get_message())} arrived")
        await trio.sleep_forever()

    server = await nursery.start(serve_websocket, echo, "127.0.0.1", 0, None)
    script = f"s = new WebSocket('ws://localhost:{server.port}'); s.onopen = () => s.send('x'.repeat(5e5));"
    page = site.page(f"<p id=p></p><script>{script} s.onmessage = (event) => p.append(event.data)</script>")
    assert "500000 arrived" in (await agent.ok("navigate", url=page, expect="arrived")).text

    port = urlsplit(reins.command("OpenConsole")).port
    for host in ("127.0.0.1", "localhost"):
        await agent.fails("CROSS_ORIGIN_DENIED", "navigate", url=f"http://{host}:{port}/")
    script = f"""fetch('http://127.0.0.1:{port}/', {{mode: 'no-cors'}}).catch(() => p.append('no fetch, '))
        .then(() => (new WebSocket('ws://127.0.0.1:{port}/live').onerror = () => p.append('no socket')))"""
    page = await agent.ok("navigate", url=site.page(f"<p id=p></p><script>{script}</script>"), expect="no socket")
    assert "no fetch, no socket" in page.text
    assert "ERR_SOCKS_CONNECTION_FAILED" in (await agent.ok("console")).text


@pytest.mark.slow
@pytest.mark.backends("playwright")
async def test_a_system_proxy_stays_in_use_under_origin_lists(reins, site, outside):
    proxy = Site()
    proxy.routes["/"] = f"""<p id=p>By proxy</p><script>new WebSocket("{outside.url("/socket")}").onerror =
        () => p.append(", no socket")</script>"""
    flags = (
        "--headless",
        "--blocked-origins=127.0.0.2",
        "--grants.site=allow",
    )  # the last so that no name is looked up
    async with reins.connect(*flags, env={"http_proxy": proxy.url("")}) as agent:
        page = await agent.ok("navigate", url="http://only-the-proxy-knows.test/", expect="no socket")
    proxy.close()
    assert "By proxy, no socket" in page.text
    assert "uses a proxy" in page.text
    assert outside.requests == []


@pytest.mark.backends("playwright")
@pytest.mark.parametrize(
    "chosen",
    [
        "not other_backends",
        "other_backends and chrome",
        pytest.param("other_backends and not chrome", marks=pytest.mark.slow),
    ],
)
def test_private_addresses_in_a_network_namespace(tmp_path, chosen):
    run_isolated(tmp_path, Path(__file__).with_name("test_private_network.py"), "-k", chosen)
