"""With a stub for the system's resolver. Nothing here connects anywhere."""

import socket
import threading

import trio
import trio.testing

from reins.actors.browser_provider.policy.networks import Networks
from reins.actors.browser_provider.policy.resolver import Resolver
from reins.actors.browser_provider.timing import DNS_ANSWER_KEPT_S, DNS_PATIENCE_S


def answer(address):
    return [(socket.AF_INET, socket.SOCK_STREAM, 0, "", (address, 0))]


async def test_an_answer_is_shared_until_it_expires_and_the_next_is_judged(monkeypatch, mock_clock, nursery):
    answers = [answer("203.0.113.1"), answer("10.0.0.1")]
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: answers.pop(0))
    resolver = Resolver(networks := Networks(), nursery)
    async with trio.open_nursery() as askers:
        for _ in range(5):
            askers.start_soon(resolver.look_up, "a.test")
    assert (await resolver.addresses("a.test"), networks.of("a.test")) == (["203.0.113.1"], "public")
    mock_clock.jump(DNS_ANSWER_KEPT_S + 1)
    assert (await resolver.addresses("a.test"), networks.of("a.test")) == (["10.0.0.1"], "private")


async def test_a_slow_answer_holds_up_only_a_connection(monkeypatch, mock_clock, nursery):
    may_answer = threading.Event()
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: may_answer.wait(10) and answer("10.0.0.1"))
    resolver = Resolver(networks := Networks(), nursery)
    async with trio.open_nursery() as askers:
        askers.start_soon(resolver.look_up, "a.test")
        await trio.testing.wait_all_tasks_blocked()
        mock_clock.jump(DNS_PATIENCE_S)
    assert networks.of("a.test") is None
    may_answer.set()
    assert (await resolver.addresses("a.test"), networks.of("a.test")) == (["10.0.0.1"], "private")
