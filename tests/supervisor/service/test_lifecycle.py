import json
import os
import socket
import stat
import subprocess
from contextlib import AsyncExitStack

import psutil
import pytest
import trio

from reins.supervisor import client
from reins.supervisor.service.lifecycle import SESSIONS_MAX
from tests.support.processes import browser_of
from tests.support.service import REINS, Reins, eventually

COOKIE_PAGE = "<title>{who}</title><p>cookie: {cookie}</p><button>Go</button>"


async def test_five_racing_clients_get_one_service_and_share_nothing(own_reins, site):
    site.routes["/me"] = lambda request: (
        200,
        {"Set-Cookie": f"{request.query['who']}=1"},
        COOKIE_PAGE.format(who=request.query["who"], cookie=request.headers.get("Cookie")),
    )
    refs, browsers, all_open, all_checked = {}, set(), trio.Event(), []

    async def one(who):
        async with own_reins.connect() as agent:
            await agent.ok("navigate", url=site.url(f"/me?who={who}"))
            again = await agent.ok("navigate", url=site.url(f"/me?who={who}&again"))
            assert f'cookie: {who}=1"' in again.text
            refs[who] = again.ref('button "Go"')
            browsers.add(browser_of(own_reins.pid("browser-provider", agent)))
            if len(refs) == 5:
                all_open.set()
            await all_open.wait()
            tabs = (await agent.ok("tabs", action="list")).text
            for other in refs.keys() - {who}:
                assert other not in tabs
                assert (await agent.fails("STALE_REF", "click", ref=refs[other]))["outcome"] == "not_delivered"
            all_checked.append(own_reins.status())
            await eventually(lambda: len(all_checked) == 5)

    async with trio.open_nursery() as nursery:
        for number in range(5):
            nursery.start_soon(one, f"client{number}")
    status = all_checked[0]
    assert len(status["sessions"]) == len(browsers) == len(set(refs.values())) == 5
    assert len({actor["pid"] for actor in status["actors"] if actor["session"]}) == 10
    assert {each["pid"] for each in all_checked} == {status["pid"]}


async def test_actors_have_private_profiles_and_none_of_the_first_clients_settings(own_reins):
    async with own_reins.connect(env={"REINS_SECRET_X": "hunter2", "REINS_UNATTENDED": "1"}):
        await eventually(lambda: own_reins.status()["warm"])
        actors = [psutil.Process(actor["pid"]) for actor in own_reins.status()["actors"]]
        assert len({actor.cwd() for actor in actors}) == len(actors) == 4
        for actor in actors:
            assert stat.S_IMODE(os.stat(actor.cwd()).st_mode) == 0o700
            assert [name for name in actor.environ() if name.startswith("REINS_")] == ["REINS_HOME"]


async def test_a_spare_provider_waits_only_while_some_session_could_need_it(own_reins):
    def spares():
        return sorted(actor["kind"] for actor in own_reins.status()["actors"] if actor["spare"])

    async with own_reins.connect() as agent:
        await agent.ok("snapshot")
        await eventually(lambda: own_reins.status()["warm"])
        assert spares() == ["mcp-front"]
        async with own_reins.connect():
            await eventually(lambda: "browser-provider" in spares())
        await eventually(lambda: spares() == ["mcp-front"])
    await eventually(lambda: spares() == ["browser-provider", "mcp-front"])


async def test_the_status_socket_is_private_streams_changes_and_obeys_nothing(reins):
    reins.cli("service", "start")
    status = json.loads(reins.cli("status", "--json").stdout)
    assert stat.S_IMODE(os.stat(status["socket"]).st_mode) == 0o600
    assert {"kind", "pid", "session", "restarts"} <= status["actors"][0].keys()
    with socket.socket(socket.AF_UNIX) as monitor:
        monitor.settimeout(30)
        monitor.connect(status["socket"])
        monitor.sendall(b'{"version": "0", "request": {"type": "Stop"}}\n')
        async with reins.connect() as agent:
            seen = next(line for line in monitor.makefile() if agent.name in line)
            assert reins.session(agent)["id"] in reins.cli("status").stdout
    assert json.loads(seen)["hold"] is None


@pytest.mark.slow
async def test_a_deep_home_works(tmp_path, counter):
    deep = Reins(tmp_path / ("deep" * 40) / "höme with spaces")
    try:
        async with deep.connect() as agent:
            await agent.ok("click", ref=await counter.open(agent))
        assert counter.count() == 1
    finally:
        deep.stop()


@pytest.mark.parametrize(("flags", "named"), [(["--hedless"], "did you mean headless"), (["--backend=x"], "--backend")])
def test_bad_settings_end_the_relay_with_their_name(reins, flags, named):
    ran = reins.cli("mcp", *flags, check=False)
    assert (ran.returncode, ran.stdout) == (1, "")
    assert named in ran.stderr


async def test_another_version_is_named_while_there_are_clients_and_restarts_an_idle_service(own_reins, monkeypatch):
    monkeypatch.setattr(client, "VERSION", "9.9")
    async with own_reins.connect():
        with pytest.raises(client.ServiceError, match=r"client runs Reins 9\.9 but the service runs") as busy:
            own_reins.command("Hello")
        assert not isinstance(busy.value, client.ServiceGone)
    await eventually(lambda: not own_reins.status()["sessions"])
    with pytest.raises(client.ServiceGone):
        own_reins.command("Hello")
    await eventually(lambda: not client.is_running(own_reins.home))


def test_a_service_that_does_not_answer_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(client, "ANSWER_DEADLINE_S", 0.1)
    reins = Reins(tmp_path)
    reins.home.create()
    for path, ask in (
        (reins.home.status_socket, reins.status),
        (reins.home.control_socket, lambda: reins.command("Stop")),
    ):
        with (
            socket.create_server(str(path), family=socket.AF_UNIX),
            pytest.raises(client.ServiceTimeout, match="did not answer"),
        ):
            ask()


def test_the_service_runs_in_the_foreground_once(own_reins):
    with subprocess.Popen([REINS, "service", "run"], env=os.environ | own_reins.environ) as service:
        trio.run(eventually, own_reins.home.control_socket.exists)
        assert "already running" in own_reins.cli("service", "run", check=False).stderr
        service.terminate()
    assert service.returncode == 0
    assert list(own_reins.home.actors.iterdir()) == list(own_reins.home.run.iterdir()) == []
    assert "not running" in own_reins.cli("status", check=False).stderr


@pytest.mark.slow
async def test_one_session_past_the_limit_is_refused(own_reins):
    async with AsyncExitStack() as stack:
        for _ in range(SESSIONS_MAX):
            await stack.enter_async_context(own_reins.connect())
        assert f"already has {SESSIONS_MAX} sessions" in own_reins.cli("mcp", check=False).stderr
