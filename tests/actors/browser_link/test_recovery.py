"""The link when either end goes away, and what the agent is told meanwhile."""

import contextlib
import json
import os
import signal
import time

import pytest
import trio
from trio_websocket import ConnectionClosed, serve_websocket

from tests.support.backends import OwnChrome, await_extension, far_end, kill, pair
from tests.support.desktop import Desktop
from tests.support.popup import Popup, badge_becomes
from tests.support.service import eventually, in_flight

FLAGS = ("--backend=chrome", "--grants.site=allow")


async def count_again(agent, counter):
    """The page is the same one, so it still shows the clicks so far."""
    before = counter.count()
    page = await agent.ok("snapshot")
    assert f"{before} clicks" in page.text
    await agent.ok("click", ref=page.ref('"Count"'))
    assert counter.count() == before + 1


async def test_a_session_keeps_its_tab_through_every_restart_but_chromes(own_reins, counter):
    with far_end("chrome", own_reins) as chrome:
        async with own_reins.connect(*FLAGS) as agent:
            ref = await counter.open(agent)
            counter.answering.clear()
            async with in_flight(agent, "click", ref=ref, expect="1 clicks") as answers:
                await eventually(counter.count)
                os.kill(own_reins.pid("browser-link"), signal.SIGKILL)
            assert (answers[0].code, answers[0].error["short_term"]) == ("BRIDGE_DISCONNECT", False)
            counter.answering.set()
            await agent.ok("wait_for", text="1 clicks")
            await agent.fails("STALE_REF", "click", ref=ref)
            await count_again(agent, counter)

            provider = own_reins.pid("browser-provider", agent)
            os.kill(provider, signal.SIGKILL)
            await eventually(lambda: all(actor["pid"] != provider for actor in own_reins.status()["actors"]))
            refusal = await agent.fails("NO_ACTIVE_TAB", "tabs", action="close", tabId=1)
            assert ("still open" in refusal["message"], "tab 3 · " in refusal["message"]) == (True, True)
            await count_again(agent, counter)

            worker = chrome.worker()
            await chrome.send("Target.closeTarget", targetId=worker["id"])
            await eventually(lambda: chrome.worker() is None)
            await chrome.open(counter.site.page("Any event wakes the worker; an alarm does within 30 s"))
            await_extension(own_reins)
            await count_again(agent, counter)

            own_reins.stop()
            assert await badge_becomes(chrome, "off") == "red"
            await count_again(agent, counter)

            kill(chrome.process)
            while (answer := await agent.call("snapshot")).code != "BRIDGE_DISCONNECT" or "ago" not in answer.text:
                assert answer.code == "BRIDGE_DISCONNECT", answer.text
            chrome.start()
            await_extension(own_reins)
            await agent.ok("click", ref=await counter.open(agent, "later"))
            assert counter.count("later") == 1


async def test_the_extension_obeys_only_the_service_that_it_is_paired_with(own_reins, tmp_path):
    pair(own_reins, "--no-wait", "--folder", tmp_path / "extension")
    heard = []

    async def impostor(request):
        """Every other time it skips the challenge."""
        heard.append(request)
        said = [{"kind": "challenge", "nonce": "0" * 32, "proof": "0" * 64}] * (len(heard) % 2)
        said += [{"kind": "welcome", "sessions": []}]
        said += [{"kind": kind, "id": number, "session": "x"} for number, kind in enumerate(("claim", "open"))]
        with contextlib.suppress(ConnectionClosed):
            connection = await request.accept()
            await connection.get_message()
            for message in said:
                await connection.send_message(json.dumps(message))
                await trio.sleep(0.1)

    with OwnChrome(tmp_path / "extension") as chrome:
        async with trio.open_nursery() as nursery:
            await nursery.start(serve_websocket, impostor, "127.0.0.1", int(own_reins.environ["REINS_LINK_PORT"]), None)
            await eventually(lambda: len(heard) > 2)
            assert chrome.urls() == ["about:blank"]
            nursery.cancel_scope.cancel()
        popup = await Popup.open(chrome)

        await_extension(own_reins)
        pair(own_reins, "--no-wait", "--reset")
        async with own_reins.connect(*FLAGS) as agent:
            assert "not paired" in (await agent.fails("EXTENSION_NOT_CONNECTED", "snapshot"))["message"]
            await popup.shows("Not paired")
            pair(own_reins, "--no-wait", "--folder", tmp_path / "extension")
            await popup.shows("Connected")
            await agent.ok("snapshot")
            assert "Connected to Chrom" in pair(own_reins).stdout


@pytest.mark.slow
@pytest.mark.timeout(400)
async def test_the_link_outlasts_idleness_and_is_back_soon_after_a_restart(own_reins, counter):
    with far_end("chrome", own_reins) as chrome:
        # Nothing inspects the worker here, because that would keep it awake.
        worker = chrome.worker()["id"]
        await trio.sleep(125)  # without a tab, since an attached debugger would keep it awake too
        assert own_reins.command("AwaitHost", port=int(own_reins.environ["REINS_LINK_PORT"]), wait_s=0)
        assert chrome.worker()["id"] == worker
        async with own_reins.connect(*FLAGS) as agent:
            await agent.ok("click", ref=await counter.open(agent))
        await eventually(lambda: chrome.urls() == ["about:blank"])
        for down_s in (0, 40):
            own_reins.stop()
            await trio.sleep(down_s)
            started = time.monotonic()
            await_extension(own_reins)
            print(f"back {time.monotonic() - started:.1f} s after a start, down for {down_s} s")
            assert time.monotonic() - started < 5


@pytest.mark.slow
@pytest.mark.alone
async def test_cancelling_the_debugging_bar_is_a_stop(own_reins, counter):
    pair(own_reins, "--no-wait")
    with Desktop() as desktop, OwnChrome(own_reins.home.extension, display=desktop.environ) as chrome:
        await chrome.open(counter.site.page("<title>Mine</title>"))  # the first tab has another bar, about the sandbox
        window = desktop.window("Mine")
        await_extension(own_reins)
        async with own_reins.connect(*FLAGS) as agent:
            await agent.ok("click", ref=await counter.open(agent))
            assert "Mine" in desktop.run("xdotool", "getwindowname", window)

            def press_cancel():
                desktop.run("xdotool", "mousemove", "--window", window, 785, 115, "click", 1)
                time.sleep(0.5)
                return own_reins.session(agent)["state"] == "stopped"

            await eventually(press_cancel)
            await agent.fails("STOPPED", "click", text="Count")
            own_reins.command("Resume")
            await count_again(agent, counter)
