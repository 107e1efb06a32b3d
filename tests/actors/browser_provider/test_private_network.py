"""These tests use private addresses, so they exist only in the network namespace that test_network_guard.py makes."""

import contextlib
import itertools

import pytest

from tests.support import network
from tests.support.backends import on_backend
from tests.support.network import PRIVATE, PUBLIC
from tests.support.service import eventually, in_flight
from tests.support.shared import SharedSession
from tests.support.site import Site

from .test_network_guard import try_every_way

__test__ = network.IS_ISOLATED

NAMES = {
    "router.lan": [PRIVATE],
    "127.router.example": [PRIVATE],
    "localhost.example": [PRIVATE],
    "both.example": [PUBLIC, PRIVATE],
    "six.example": [PUBLIC, "fd00::1"],
    "shop.example": [PUBLIC],
    "app.test": ["127.0.0.1"],
    "second.test": ["127.0.0.9", "127.0.0.1"],  # nothing listens on the first
}


@pytest.fixture(scope="module")
def names():
    with network.resolver() as table:
        table |= NAMES
        yield table


@pytest.fixture(scope="module")
def agent(reins, names):
    with SharedSession(reins.connect("--headless")) as shared:
        yield shared


@pytest.fixture
def router():
    with contextlib.closing(Site(PRIVATE)) as served:
        served.routes["/"] = "<img src=/logo>Router"
        yield served


@pytest.fixture
def shop(router):
    """On the router's port, so that a name can lead to either."""
    with contextlib.closing(Site(PUBLIC, port=router.port)) as served:
        served.routes["/"] = "Shop"
        yield served


def fetching(*calls):
    """A page that shows which of these fetches got through."""
    results = "(all) => document.body.append('Tried: ' + all.map((one) => one.status))"
    return f"<body><script>Promise.allSettled([{', '.join(calls)}]).then({results})</script>"


def blind(url):
    return f"fetch('{url}', {{mode: 'no-cors'}})"


def changing(first, later):
    """A name's first answer, and all its later ones."""
    return itertools.chain([[first]], itertools.repeat([later])).__next__


@pytest.mark.parametrize("host", [PRIVATE, "router.lan"])
async def test_nothing_is_sent_until_the_person_approves(reins, names, site, router, host):
    site.routes["/away"] = (302, {"Location": router.url(host=host)}, "")
    async with reins.connect("--headless") as agent:
        await agent.ok("snapshot")  # it has met no such address yet, so only the relay is in the way
        assert "private-network address" in await try_every_way(agent, site, router.url("", host))
    async with reins.connect("--headless") as agent:
        page = await agent.ok("navigate", url=site.page("<a href=/away>Go</a>"))
        click = ("click", {"ref": page.ref('"Go"')})
        for tool, arguments in (click, ("navigate", {"url": router.url(host=host)}), click):
            async with reins.answering("Deny", "site"):
                await agent.fails("GRANT_DENIED", tool, **arguments)
        assert "private-network address" in await try_every_way(agent, site, router.url("", host))
        async with in_flight(agent, "click", ref=page.ref('"Go"')) as answers:
            pending = await reins.pending("site")
            assert (pending["scope"], router.requests) == (router.url("", host), [])
            assert ("leads to a private-network address" in pending["detail"]) == (host != PRIVATE)
            reins.command("Allow", id=pending["id"], span="session")
        assert "Router" in answers[0].text
        await eventually(lambda: router.received("/logo"))
    async with reins.connect("--headless") as agent, reins.answering(grant="site"):
        assert "Router" in (await agent.ok("navigate", url=site.url("/away"))).text


async def test_one_private_address_is_enough_whatever_the_name_looks_like(agent, site, router, shop):
    hosts = ("both.example", "six.example", "127.router.example", "localhost.example", "ROUTER.lan.")
    page = site.page(fetching(*(blind(router.url(host=host)) for host in hosts)))
    assert "fulfilled" not in (await agent.ok("navigate", url=page, expect="Tried")).text
    assert router.requests == shop.requests == []


async def test_other_names_ask_nothing(agent, site):
    for host in ("app.test", "second.test", "a.localhost"):
        assert "Here" in (await agent.ok("navigate", url=site.page("Here", host=host))).text
    await agent.ok("navigate", url=site.page("<a href=//unknown.test>Go</a>"))
    assert "host name is unknown" in (await agent.ok("click", text="Go")).text
    error = await agent.fails("TOOL_ERROR", "navigate", url=site.url(host="unknown.test"))
    assert ("host name is unknown" in error["message"], error["outcome"]) == (True, "not_delivered")


async def test_the_connection_goes_to_the_address_that_was_judged(agent, names, router, shop):
    names["rebound.example"] = changing(PUBLIC, PRIVATE)
    assert "Shop" in (await agent.ok("navigate", url=shop.url(host="rebound.example"))).text
    assert router.requests == []


async def test_a_public_page_is_kept_from_loopback_and_a_local_one_is_not(reins, names, site, shop):
    post = f"fetch('{site.url('/post')}', {{method: 'POST', mode: 'no-cors', referrerPolicy: 'no-referrer'}})"
    read = f"fetch('{site.url('/read', 'localhost')}', {{referrerPolicy: 'no-referrer'}})"
    page = fetching(blind(site.url("/get")), blind(site.url("/named", "app.test")), post, read)
    framed = f'<iframe sandbox=allow-scripts srcdoc="{fetching(post, read)}"></iframe>'
    async with reins.connect("--headless") as agent:
        await agent.ok("navigate", url=site.page(f"<a href={shop.page(page, host='shop.example')}>Go</a>"))
        assert "a public page may not" in (await agent.ok("click", text="Go", expect="Tried")).text
        await agent.ok("navigate", url=shop.page(framed, host="shop.example"), expect="Tried")
        paths = {"/get", "/named", "/post", "/read"}
        assert not paths & {request.path for request in site.requests}
        await agent.ok("navigate", url=site.page(page, host="app.test"), expect="Tried")
        assert paths <= {request.path for request in site.requests}


async def test_an_approval_of_a_public_site_does_not_follow_its_name_inside(own_reins, names, router):
    url = router.url(host="moved.example")
    async with own_reins.connect("--headless", "--profile=work", "--grants.keep_login=allow") as agent:
        async with own_reins.answering(grant="site", span="session"):
            await agent.fails("TOOL_ERROR", "navigate", url=url)
        names["moved.example"] = [PRIVATE]
        async with own_reins.answering("Deny", "site"):
            await agent.fails("GRANT_DENIED", "navigate", url=url)
        assert router.requests == own_reins.requests() == []
        async with own_reins.answering(grant="site"):
            assert "Router" in (await agent.ok("navigate", url=url)).text


async def test_behind_a_proxy_a_name_is_judged_if_it_resolves_here(reins, names):
    with contextlib.closing(Site(PRIVATE)) as proxy:
        proxy.routes["/"] = fetching(blind("http://router.lan/image"))
        async with reins.connect("--headless", env={"http_proxy": proxy.url("")}) as agent:
            page = await agent.ok("navigate", url="http://only-the-proxy-knows.test/", expect="Tried")
    assert "blocked a request to http://router.lan" in page.text
    assert {request.headers["Host"] for request in proxy.requests} == {"only-the-proxy-knows.test"}


@pytest.mark.parametrize("backend", ["chrome", "electron", "remote", "remote-cdp"])
async def test_other_backends_judge_the_names_in_a_tabs_own_requests(backend, tmp_path, names, site, router, shop):
    inside = [router.url("/image", host) for host in ("router.lan", "127.router.example", "localhost.example")]
    site.routes["/away"] = (302, {"Location": router.url(host="Ann@router.lan")}, "")
    page = site.page(f"<a href={router.url(host='router.lan')}>Go</a>{fetching(*map(blind, [*inside, '/away']))}")
    with on_backend(backend, tmp_path / "home") as reins:
        is_personal = reins.environ.pop("REINS_GRANTS_SITE", None)
        async with reins.connect() as agent:
            async with reins.answering(grant="site", span="session") if is_personal else contextlib.nullcontext():
                assert "private-network address" in (await agent.ok("navigate", url=page, expect="Tried")).text
            async with reins.answering("Deny", "site"):
                await agent.fails("GRANT_DENIED", "click", text="Go")
            assert router.requests == []

            # The browser gets another answer than Reins did. That request cannot be stopped, but its page is not shown.
            names[f"{backend}.example"] = changing(PUBLIC, PRIVATE)
            async with in_flight(agent, "navigate", url=shop.url(host=f"{backend}.example")) as answers:
                if is_personal:
                    reins.command("Allow", id=(await reins.pending("site"))["id"], span="session")
                pending = await reins.pending("site")
                assert "private-network" in pending["detail"]
                reins.command("Deny", id=pending["id"])
            assert (answers[0].code, "Router" in answers[0].text) == ("GRANT_DENIED", False)


async def test_local_pages_are_left_alone_once_the_public_page_has_gone(reins, names, site, shop):
    framed = f'<iframe sandbox=allow-scripts srcdoc="{fetching(blind(site.url("/own")).replace("no-", ""))}"></iframe>'
    async with reins.connect("--headless") as agent:
        await agent.ok("navigate", url=shop.url(host="shop.example"))
        await agent.ok("navigate", url=site.page("Local"))
        await agent.ok("navigate", url=site.page(framed), expect="Tried")
    assert site.received("/own")
