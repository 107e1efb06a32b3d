"""What the engine asks of a backend."""

from abc import ABC, abstractmethod

from playwright.async_api import BrowserContext, Page, Playwright

from ....protocol.channel import Channel
from ....protocol.errors import Refusal
from ....protocol.messages.worker import Attach
from ...calls import Call
from ..bridge import wait


class Backend(ABC):
    # Whether pages paint at full rate without help. In a real window they stop when it is hidden.
    always_paints = False

    def __init__(self, playwright: Playwright, attach: Attach, channel: Channel) -> None:
        self.playwright = playwright
        self.attach = attach
        self.settings = attach.session.settings
        self.channel = channel
        self.notices: list[str] = []  # for the next reply

    @abstractmethod
    async def connect(self, call: Call) -> BrowserContext:
        """Called on first use, and again after the context has closed. Each of its pages becomes a tab."""

    async def new_page(self, context: BrowserContext) -> Page:
        return await wait(context.new_page())

    def loss(self) -> Refusal:
        """For a call during which the context closed."""
        return Refusal("ACTOR_CRASHED", "The browser closed or crashed. The next call starts a new one.")

    def after_loss(self) -> str:
        return "the browser had closed, so its tabs are gone; this is a new one"

    async def disconnect(self, context: BrowserContext) -> None:
        await wait(context.close())
