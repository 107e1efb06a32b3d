"""The person's own browser, on the console of a service that these tests have to themselves."""

import time
from functools import partial

import pytest
from anyio.from_thread import start_blocking_portal
from playwright.sync_api import expect, sync_playwright

from tests.support.packages import chromium
from tests.support.service import PATIENCE_S, Reins

expect.set_options(timeout=PATIENCE_S * 1000)


class Caller:
    """An agent for synchronous tests: `start` gives a future of the answer, and `ok` the answer."""

    def __init__(self, agent, session_id, portal):
        self.id = session_id
        self._agent = agent
        self._portal = portal

    def start(self, tool, **arguments):
        return self._portal.start_task_soon(partial(self._agent.call, tool, **arguments))

    def ok(self, tool, **arguments):
        answer = self.start(tool, **arguments).result()
        assert answer.error is None, answer.text
        return answer


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    private = Reins(tmp_path_factory.mktemp("home"))
    private.cli("service", "start")
    yield private
    private.stop()


@pytest.fixture(scope="module")
def caller(service):
    with (
        start_blocking_portal("trio") as portal,
        portal.wrap_async_context_manager(service.connect("--headless")) as agent,
    ):
        yield Caller(agent, service.session(agent)["id"], portal)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium())


@pytest.fixture
def page(browser, service):
    """The console. A script error or a breach of its content policy fails the test."""
    faults = []
    with browser.new_context(viewport={"width": 1280, "height": 900}) as context:
        opened = context.new_page()
        opened.on("pageerror", faults.append)
        opened.on("console", lambda message: message.type == "error" and faults.append(message.text))
        opened.goto(service.command("OpenConsole"))
        yield opened
    service.command("Resume")
    assert faults == []


@pytest.fixture
def until(page):
    """Waits for a condition's first true value, while the browser's events keep arriving."""

    def wait(condition):
        deadline = time.monotonic() + PATIENCE_S
        while not (value := condition()):
            assert time.monotonic() < deadline, f"still false after {PATIENCE_S} s"
            page.wait_for_timeout(20)
        return value

    return wait
