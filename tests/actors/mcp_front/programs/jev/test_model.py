"""The real SDK against the loopback server: every kind of bad answer and failure."""

import os
import threading

import pytest

from reins.actors.mcp_front.programs.jev import model as module
from reins.actors.mcp_front.programs.jev.model import Model, Request
from reins.actors.mcp_front.programs.jev.record import Record
from reins.actors.mcp_front.programs.jev.task import End
from tests.support.decision_model import KEY, error

STATE = {"goal": "Wait.", "values": {}, "page": [], "last_actions": []}
QUESTIONS = {
    "action": {"type": "choice", "instructions": "The next action?", "criteria": {"wait": None, "stop": None}},
    "blocked": {"type": "noul", "instructions": "Is it blocked?"},
}
AT_ONCE = {"Retry-After": "0"}


@pytest.fixture(autouse=True)
def _own_environment(monkeypatch):
    monkeypatch.setattr(os, "environ", dict(os.environ))


async def ask(model, record=None, questions=QUESTIONS, **environ):
    return await Model(model.environ | environ).ask(Request(STATE, questions), record or Record())


async def failure_of(model, code, **options):
    with pytest.raises(End) as ended:
        await ask(model, **options)
    assert ended.value.facts == {"code": code}
    return ended.value.message


def action(**fields):
    return lambda reply: reply["answers"]["action"].update(fields)


@pytest.mark.parametrize(
    ("tamper", "cause"),
    [
        (action(choice="pay"), "options that were offered"),
        (action(choice="stop"), "not its most probable"),
        (action(probabilities={"wait": 1.0}), "options that were offered"),
        (action(probabilities={"wait": 0.9, "stop": 0.05, "pay": 0.05}), "options that were offered"),
        (action(probabilities={"wait": 3.0, "stop": -2.0}), "outside 0 to 1"),
        (action(probabilities={"wait": 0.9, "stop": 0.2}), "add up"),
        (action(probabilities={"wait": float("nan"), "stop": 0.0}), ""),
        (action(probabilities="high"), "malformed"),
        (action(type="noul", noul=0.5), "wrong type"),
        (action(type="riddle"), "missing"),
        (lambda reply: reply["answers"]["blocked"].update(noul=1.5), "outside 0 to 1"),
        (lambda reply: reply["answers"].clear(), "missing"),
        (lambda reply: (200, {}, "<html>Sign in to this network"), "malformed"),
    ],
)
async def test_a_bad_answer_is_refused(model, tamper, cause):
    model.tamper = tamper
    assert cause in await failure_of(model, "BAD_ANSWER")


async def test_usage_is_checked_and_estimated_where_it_is_missing(model):
    model.tamper = lambda reply: reply["usage"].clear()
    record = Record()
    await ask(model, record)
    assert (record.totals()["unknownUsageRequests"], record.totals()["inputTokens"]) == (1, 0)
    assert record.charged_tokens > 0
    for tokens in (-1, "many"):
        model.tamper = lambda reply, tokens=tokens: reply["usage"].update(input_tokens=tokens)
        await failure_of(model, "BAD_USAGE")


async def test_a_wrong_key_is_named_and_not_repeated(model):
    message = await failure_of(model, "API_ERROR", TYPESAFE_API_KEY="wrong-key-1")
    assert "401" in message
    assert "Check TYPESAFE_API_KEY" in message
    assert "wrong-key-1" not in message
    assert KEY not in await failure_of(model, "NO_KEY", TYPESAFE_API_KEY=f"{KEY} x")


@pytest.mark.parametrize("status", [429, 500, 503])
async def test_a_busy_service_is_tried_three_times(model, status):
    model.tamper = lambda reply: error(status, "busy", **AT_ONCE) if len(model.bodies) < 3 else None
    assert (await ask(model)).choices["action"][0] == ("wait", 0.96)
    model.tamper = lambda reply: error(status, "busy", **AT_ONCE)
    assert f"{status} busy" in await failure_of(model, "API_ERROR")
    assert len(model.bodies) == 6


async def test_a_timeout_is_not_retried(model, monkeypatch):
    monkeypatch.setattr(module, "REQUEST_TIMEOUT_S", 0.3)
    released = threading.Event()
    model.tamper = lambda reply: released.wait(30) and None
    try:
        assert "timed out" in await failure_of(model, "API_ERROR")
    finally:
        released.set()
    assert len(model.bodies) <= 1


async def test_the_server_enforces_the_documented_limits(model):
    many = QUESTIONS["action"] | {"criteria": dict.fromkeys(map(str, range(256)))}
    long = QUESTIONS["blocked"] | {"instructions": "word " * 15_000}
    for question in (many, long):
        assert "422" in await failure_of(model, "API_ERROR", questions={"q": question})
    assert len(model.violations) == 2
    model.violations.clear()


@pytest.mark.parametrize("url", ["http://model.invalid", "ftp://127.0.0.1", "127.0.0.1"])
def test_the_key_goes_only_over_https_or_loopback(model, url):
    with pytest.raises(End) as ended:
        Model(model.environ | {"TYPESAFE_BASE_URL": url})
    assert ended.value.facts == {"code": "API_URL"}
