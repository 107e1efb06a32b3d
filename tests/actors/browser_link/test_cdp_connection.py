"""Seeded traffic between a host and several sessions' CDP connections, sound and spoilt, without sockets."""

import json
import random
import re

import pytest
import trio

from reins.actors.browser_link.host import Host
from reins.actors.browser_link.host_messages import Hello, encode

SESSIONS = "abc"
TABS = range(6)  # tab n is the session's at n % 3
ODD_VALUES = (None, -1, 2**70, 1.5, "", "\ud800", "x" * 300, [], {}, [[{}]], True)
METHODS = (
    *("Runtime.evaluate", "Page.enable", "Page.disable", "Fetch.enable", "Fetch.disable", "Fetch.continueRequest"),
    *("Target.attachToTarget", "Target.closeTarget", "Target.detachFromTarget", "Target.getTargetInfo"),
    *("Target.attachToBrowserTarget", "Target.createTarget", "Browser.cancelDownload", "Reins.claim"),
)
NEVER_PASSED_ON = (
    *("Target.getTargets", "Target.exposeDevToolsProtocol", "Browser.close", "Storage.getCookies"),
    *("Network.getAllCookies", "Network.clearBrowserCookies", "Page.close", "Page.navigate"),
)


class Recorder:
    def __init__(self):
        self.scope = trio.CancelScope()
        self.sent = []

    def send(self, message):
        self.sent.append(json.loads(encode(message)))


def owner(tab):
    return SESSIONS[tab % 3]


def from_host(chance, asked):
    """Everything about a tab carries the mark of its owner."""
    tab = chance.choice(TABS)
    mark = f"of-{owner(tab)}"
    child = f"{mark}-child{tab}{chance.randrange(3)}"
    event = {"kind": "event", "tab": tab, "child": chance.choice(["", child])}
    about = {"sessionId": f"{mark}-child{tab}{chance.randrange(3)}", "targetInfo": {"targetId": f"{child}-frame"}}
    request = chance.choice(asked) if asked else {"id": 0, "session": "a"}
    return chance.choice(
        [
            *[{"kind": "attached", "session": owner(tab), "tab": tab, "target": f"{mark}-{tab}", "opener": 0}] * 3,
            {"kind": "detached", "tab": tab},
            *[event | {"method": "Target.attachedToTarget", "params": about}] * 2,
            event | {"method": "Target.detachedFromTarget", "params": about},
            event | {"method": "Fetch.requestPaused", "params": {"requestId": mark}},
            event | {"method": "Page.frameNavigated", "params": {"url": mark}},
            {"kind": "answer", "id": request.get("id", 0), "result": {"value": f"of-{request['session']}"}},
            {"kind": "downloading", "tab": tab, "download": str(tab) * 36, "url": mark, "name": mark},
            {"kind": "downloaded", "download": str(tab) * 36},
        ]
    )


def from_provider(chance, connections, number):
    """It may name any session's targets."""
    known = [session for cdp in connections for session in cdp.targets.sessions.values()]
    aim = chance.choice(known) if known else None
    params = {"targetId": aim and aim.target.id, "sessionId": aim and aim.id, "guid": "1" * 36, "url": "file:///x"}
    return {
        "id": number,
        "method": chance.choice(METHODS + NEVER_PASSED_ON),
        "sessionId": chance.choice(["", *(session.id for session in chance.sample(known, min(2, len(known))))]),
        "params": {key: value for key, value in params.items() if value},
    }


def spoilt(chance, message):
    if chance.random() < 0.3:
        text = json.dumps(message)
        return text[: chance.randrange(len(text))]
    part = message["params"] if message.get("params") and chance.random() < 0.5 else message
    part[chance.choice(list(part))] = chance.choice(ODD_VALUES)
    return json.dumps(message)


@pytest.mark.parametrize("seed", range(8))
async def test_no_message_crashes_the_link_or_crosses_between_sessions(seed, nursery):
    chance = random.Random(seed)
    host = Host(Recorder(), Hello(1, "chrome", "Test", "0" * 32, 0), lambda: True, lambda *_: None)
    connections = [host.connect(session, Recorder(), nursery) for session in SESSIONS]
    for number in range(1500):
        to_cdp = chance.choice([None, None, None, *connections])
        message = from_provider(chance, connections, number) if to_cdp else from_host(chance, host.peer.sent)
        (to_cdp or host).receive(spoilt(chance, message) if chance.random() < 0.1 else json.dumps(message))

    orders = [order for order in host.peer.sent if "tab" in order]
    assert len(orders) > 20
    assert [order for order in orders if order["tab"] in TABS and owner(order["tab"]) != order["session"]] == []
    passed = [order for order in orders if order.get("method") in NEVER_PASSED_ON]
    assert [order for order in passed if order["method"] != "Page.navigate" or "file:" in json.dumps(order)] == []
    for cdp in connections:
        answered = [message["id"] for message in cdp.peer.sent if "id" in message and message["id"] in range(1500)]
        assert len(answered) == len(set(answered)) > 20
        heard = [message for message in cdp.peer.sent if "error" not in message]
        assert set(re.findall(r"of-(\w)", json.dumps(heard))) == {cdp.session}


async def test_a_finished_download_that_no_session_waits_for_is_removed(tmp_path):
    host = Host(Recorder(), Hello(1, "chrome", "Test", "0" * 32, 0), lambda: True, lambda *_: None)
    download = "1" * 36
    for name, keep, stays in ((download, False, False), (download, True, True), ("hers.txt", False, True)):
        file = tmp_path / f"{keep}{stays}" / name
        file.parent.mkdir()
        file.touch()
        host.receive(json.dumps({"kind": "downloaded", "download": download, "path": str(file), "keep": keep}))
        assert (file.exists(), file.parent.exists()) == (stays, stays)
