"""What the engine asks of a backend."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable

import trio
from playwright.async_api import BrowserContext, Page, Playwright

from ....protocol.errors import Refusal
from ....protocol.messages.worker import Attach
from ....protocol.system.channel import Channel
from ...runtime.calls import Call
from ..bridge import start, wait
from ..remarks import Remarks
from ..safety.policy import Policy
from ..safety.sockets import MayConnect

NEW_PAGE_WAIT_S = 5


async def _close_on_arrival(opening: Awaitable[Page]) -> None:
    await (await opening).close()


class Backend(ABC):
    # Whether pages paint at full rate without help. In a real window they stop when it is hidden.
    always_paints = False
    # Whether it holds the person's logins, so that every origin needs the `site` grant.
    is_personal = False
    # Whether the whole browser is this session's, so that the fence can stand around all of it and not only its tabs.
    owns_browser = False
    # Whether it shows on the person's screen, where their keys can reach it.
    has_window = False
    # Whether going back to the answer to a form reads it from the cache. Otherwise the form is sent again.
    uses_cache = True
    # Whether its WebSockets, and its connections to all but loopback, go through `may_connect`.
    has_relay = False

    # Set before `connect`.
    nursery: trio.Nursery
    may_connect: MayConnect

    def __init__(self, playwright: Playwright, attach: Attach, channel: Channel) -> None:
        self.playwright = playwright
        self.attach = attach
        self.settings = attach.session.settings
        self.channel = channel
        self.notices: Remarks = Remarks()  # for the next reply
        self.policy = Policy(self.settings, self.is_personal)

    async def prepare(self, call: Call) -> None:  # noqa: B027
        """Before each `connect`. Unlike that it can be cancelled, so this is where to ask the person."""

    @abstractmethod
    async def connect(self, call: Call) -> BrowserContext:
        """Called on first use, and again after the context has closed. Each of its pages becomes a tab."""

    async def new_page(self, context: BrowserContext) -> Page:
        """A page whose process dies as it opens never arrives, so a slow one is given up for another."""
        first = start(context.new_page())
        with trio.move_on_after(NEW_PAGE_WAIT_S):
            return await wait(first)
        start(_close_on_arrival(first))
        return await wait(context.new_page())

    async def await_returning_tabs(self) -> None:  # noqa: B027
        """A tab was lost during a call. If it may be back at once, wait for it."""

    def loss(self) -> Refusal:
        """For a call during which the context closed."""
        return Refusal("ACTOR_CRASHED", "The browser closed or crashed. The next call starts a new one.")

    def after_loss(self) -> str:
        return "the browser had closed, so its tabs are gone; this is a new one"

    async def disconnect(self, context: BrowserContext) -> None:
        await wait(context.close())

    def forbid(self, ports: tuple[int, ...]) -> None:
        """The service's own ports have changed."""
        self.policy.own_ports = ports

    def give_input(self, to_person: bool) -> None:  # noqa: B027
        """Whether its windows may take the person's keyboard."""

    async def save_logins(self) -> None:  # noqa: B027
        """After each action, before its reply."""

    async def keep_login(self, profile: str) -> None:
        raise Refusal("INVALID_ARGUMENT", f"Nothing was resumed: the {self.settings.backend} backend keeps no logins.")
