"""One tab: its documents, and what the browser's events say about it."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import trio
from playwright.async_api import CDPSession, Dialog, Error, Page, Request

from ....protocol.observations import Item, TabHeader
from ..bridge import exit_if_driver_died, start, wait
from ..page.scripts import EVENT_BINDING, SCRIPT, WORLD_NAME
from ..remarks import Remarks
from .choosers import Chooser
from .frame_sessions import FrameSessions
from .quoting import address
from .refs import Refs
from .traffic import Traffic
from .world import Gone, World

TITLE_CHARS_MAX = 200
NOTICES_MAX = 20
NAVIGATION_START_S = 0.5  # a navigation that the page asked for has begun by then, or never will
DOCUMENT_TRIES_MAX = 5

Loss = Literal["closed", "crashed", "hung"]


class Navigation(NamedTuple):
    url: str
    lapses_at: float = float("inf")


class Unsubmitted(NamedTuple):
    """The page changed a field as Enter was pressed, so the submission was held back."""

    differences: list[Any]
    is_sure: bool  # false without a form, where the page may have acted on the key already


class Shot(NamedTuple):
    """Maps the pixels of the last screenshot to the page: CSS = origin + pixel * scale."""

    x: float = 0
    y: float = 0
    scale: float = 1
    of_document: bool = False  # the origin is in the document, not in the viewport


class Tab:
    def __init__(self, number: int, page: Page, refs: Refs) -> None:
        self.id = number
        self.page = page
        self.refs = refs
        self.url = page.url
        self.title = ""
        self.is_shared = False  # it is the person's own
        self.hides: Callable[[str], bool] = lambda _: False  # whether the agent must not learn that it is at a URL
        self._titled_url = ""  # the browser can know a new page's title before the event that changes `url`
        self.lock = trio.Lock()
        self.notices = Remarks(maxlen=NOTICES_MAX)  # remarks for the next reply
        self.earlier: list[Item] = []  # changes from between calls, which open the next reply
        self.blind = False  # acting needs a new observation
        self.told: World | None = None  # the document that the agent has been shown, which diffs build on
        self.told_whole = False
        self.shot = Shot()
        self.needs_clip = False  # its viewport, when last seen, was too large or too dense to be taken as it is
        self.dialog: Dialog | None = None
        self.dialog_answers_input: bool | None = None  # of a dialog during this action, once the page has said
        self.is_printing = False  # the person has its print dialog open
        self.unsubmitted: Unsubmitted | None = None
        self.chooser = Chooser(self)
        self.lost: Loss | None = None
        self.stuck = False  # it stayed silent after its script was stopped, and has until the next call
        self.hung: World | None = None  # the document whose script has been stopped once
        self.interruptible: trio.CancelScope | None = None  # the running call, ended by a dialog or the tab's loss
        self.worlds: dict[str, World] = {}
        self.unread_frames: set[tuple[World, int]] = set()  # their owners; what was shown of them is out of date
        self.navigations: dict[str, Navigation] = {}  # by frame, until they commit
        self.commits = 0  # of the main frame, those within a document too
        self.documents = 0  # how often the main frame's document has been replaced
        self.shows_error_page = False
        self.page_method: str | None = None  # of the request that fetched its document, if that was seen
        self.is_rerouted = False  # the page has made its place in the history, which is then reloaded by GET
        self.popups_expected = 0
        self.traffic = Traffic()
        self.on_news: Callable[[str], None] = lambda _: None  # what its documents say unasked
        self.on_touched: Callable[[], object] = lambda: None  # the person has used it, in their own browser
        self.frame_id = ""
        self.session: CDPSession
        self._frame_owners: dict[str, tuple[World, int]] = {}  # of the frames that have been asked for
        self._frame_sessions = FrameSessions(page, self._listen)
        self._connecting = start(self._connect())
        self._painting = False
        self._changed = trio.Event()
        page.on("close", lambda _: self.lose("closed"))
        page.on("crash", lambda _: self.lose("crashed"))
        page.on("request", self.traffic.on_start)
        page.on("requestfinished", self._on_request_end)
        page.on("requestfailed", self._on_request_end)

    async def _connect(self) -> None:
        self.session = await self.page.context.new_cdp_session(self.page)
        self._listen(self.session)
        start(self.session.send("Page.enable"))
        start(self.session.send("Page.addScriptToEvaluateOnNewDocument", {"source": SCRIPT, "worldName": WORLD_NAME}))

    async def connected(self) -> None:
        """Returns once `session` can be used. This never waits for the page itself."""
        if not self._connecting.done():
            await wait(self._connecting)
        self._connecting.result()

    async def ready(self) -> None:
        await self.connected()
        if not self.frame_id:
            self._on_navigated((await self.send("Page.getFrameTree"))["frameTree"])

    async def send(self, method: str, parameters: dict[str, Any] | None = None) -> Any:
        return await wait(self.session.send(method, parameters))

    async def probe(self) -> None:
        """A Playwright call that fails if the tab has ended. The browser answers it, not the page."""
        await self._connecting
        await self.session.send("Target.getTargetInfo")

    async def answers(self, limit_s: float) -> bool:
        """Whether the page's thread gets to a call in time. A refusal is an answer too."""
        with trio.move_on_after(limit_s) as waiting:
            try:
                await self.connected()
                await self.send("Runtime.evaluate", {"expression": "0"})
            except Error:
                exit_if_driver_died()
        return not waiting.cancelled_caught

    def keep_painting(self) -> None:
        """A hidden tab paints once a second and holds input back as long, unless something records it."""
        if not self._painting:
            self._painting = True
            start(self.session.send("Emulation.setFocusEmulationEnabled", {"enabled": True}))
            start(self.session.send("Page.startScreencast", {"maxWidth": 16, "maxHeight": 16, "everyNthFrame": 1000}))

    @property
    def header(self) -> TabHeader:
        if self.hides(self.url) or self.hides(self._titled_url):
            return TabHeader(self.id, is_shared=self.is_shared, is_hidden=True)
        # A page without a title may be named after its address.
        title = (self.title if " " in self.title else address(self.title))[:TITLE_CHARS_MAX]
        return TabHeader(self.id, title, self.address, self.is_shared)

    def may_show(self, url: str) -> bool:
        return not self.hides(url)

    @property
    def address(self) -> str:
        """The URL, as the agent may be told it."""
        return "a site that needs approval" if self.hides(self.url) else address(self.url)

    async def history_entry(self, offset: int = 0) -> Any:
        """The one this many steps after the current one, or None."""
        history = await self.send("Page.getNavigationHistory")
        index = history["currentIndex"] + offset
        return history["entries"][index] if 0 <= index < len(history["entries"]) else None

    async def refresh_title(self) -> None:
        """Asks the browser, so it works while the page is blocked."""
        try:
            await self.connected()
            entry = await self.history_entry()
            self.title, self._titled_url = entry["title"], entry["url"]
        except Error:
            pass  # between two documents, or gone: the last title stands

    @property
    def navigation(self) -> Navigation | None:
        """The main frame's, while the browser holds back everything that is sent to the page."""
        found = self.navigations.get(self.frame_id)
        return found if found and found.lapses_at > trio.current_time() else None

    async def until(self, condition: Callable[[], object]) -> None:
        while not condition():
            with trio.move_on_after(NAVIGATION_START_S / 5):  # some conditions turn with the clock
                await self._changed.wait()

    def wake(self) -> None:
        self._changed.set()
        self._changed = trio.Event()

    def interrupt(self) -> None:
        if self.interruptible:
            self.interruptible.cancel()

    def lose(self, how: Loss) -> None:
        self.lost = self.lost or how
        self.dialog = None
        for world in list(self.worlds.values()):
            self.drop_world(world)
        self.interrupt()

    def void(self) -> None:
        self.blind = True
        self.told = None
        self.earlier.clear()
        for world in self.worlds.values():
            world.refs.clear()

    async def world(self) -> World:
        """The main document."""
        for _ in range(DOCUMENT_TRIES_MAX):
            try:
                return self.worlds.get(self.frame_id) or await self._enter(self.session, self.frame_id, None)
            except Gone:
                await trio.lowlevel.checkpoint()
        raise Gone

    async def child(self, parent: World, element_id: int) -> World:
        """The document in a frame element."""
        for world in self.worlds.values():
            if world.owner == (parent, element_id):
                return world
        frame_id = await parent.frame_id_of(element_id)
        if frame_id is None:
            raise Gone
        self._frame_owners[frame_id] = (parent, element_id)  # in case this wait is given up
        await self.until(lambda: frame_id not in self.navigations)
        try:
            return await self._enter(parent.session, frame_id, (parent, element_id))
        except Gone:
            return await self._enter(await self._frame_sessions.of(frame_id), frame_id, (parent, element_id))

    async def _enter(self, session: CDPSession, frame_id: str, owner: tuple[World, int] | None) -> World:
        world = self.worlds[frame_id] = World(self, session, frame_id, owner)
        if owner:
            self._frame_owners[frame_id] = owner
            self.unread_frames.discard(owner)
        try:
            await world.install()
            if owner:
                world.url = _url_in((await wait(session.send("Page.getFrameTree")))["frameTree"], frame_id)
        except BaseException:
            self.drop_world(world)
            raise
        if world.gone:
            raise Gone
        return world

    def drop_world(self, world: World | None) -> None:
        for other in list(self.worlds.values()):
            if world and world in other.lineage():
                del self.worlds[other.frame_id]
                other.gone = True
                self.refs.drop(other)

    def _listen(self, session: CDPSession) -> None:
        def on(event: str, handle: Callable[[Any], object]) -> None:
            def handle_and_wake(parameters: Any) -> None:
                handle(parameters)
                self.wake()

            session.on(event, handle_and_wake)

        on("Page.frameRequestedNavigation", self._on_requested)
        on("Page.frameStartedNavigating", self._on_started)
        on("Page.frameNavigated", lambda event: self._on_navigated(event, replaced=True))
        on("Page.navigatedWithinDocument", self._on_routed)
        on("Page.frameStoppedLoading", lambda event: self.navigations.pop(event["frameId"], None))
        on("Page.frameDetached", lambda event: self._on_document_left(event["frameId"]))
        on("Page.windowOpen", lambda _: setattr(self, "popups_expected", self.popups_expected + 1))
        on("Page.javascriptDialogClosed", lambda _: setattr(self, "dialog", None))
        on("Runtime.bindingCalled", lambda event: event["name"] == EVENT_BINDING and self.on_news(event["payload"]))
        on("Reins.shared", lambda _: self._on_shared())  # from the browser-link
        on("close", lambda _: self._on_session_closed(session))

    def _on_shared(self) -> None:
        self.is_shared = True
        self.on_touched()

    def _on_requested(self, event: Any) -> None:
        if event["disposition"] == "currentTab":
            lapses_at = trio.current_time() + NAVIGATION_START_S
            self.navigations.setdefault(event["frameId"], Navigation(event["url"], lapses_at))
        elif event["disposition"] != "download":
            self.popups_expected = max(1, self.popups_expected)

    def _on_started(self, event: Any) -> None:
        if "samedocument" not in event["navigationType"].lower():
            self.navigations[event["frameId"]] = Navigation(event["url"])

    def _on_navigated(self, event: Any, replaced: bool = False) -> None:
        frame = event["frame"]
        if replaced:
            self._on_document_left(frame["id"])
        if "parentId" not in frame:
            self._frame_owners.clear()
            self.frame_id = frame["id"]
            self.commits += 1
            self.documents += replaced
            self.url = frame.get("unreachableUrl") or frame["url"] + frame.get("urlFragment", "")
            self.shows_error_page = "unreachableUrl" in frame
            self.is_rerouted = self.is_printing = False
            self.page_method = self.traffic.take_page_method()
            self.title = self._titled_url = ""
            self.shot = Shot()

    def _on_routed(self, event: Any) -> None:
        if event["frameId"] == self.frame_id:
            self.url = event["url"]
            self.is_rerouted = event.get("navigationType") == "historyApi"
            self.commits += 1
        if (going := self.navigations.get(event["frameId"])) and going.lapses_at < float("inf"):
            del self.navigations[event["frameId"]]

    def _on_document_left(self, frame_id: str) -> None:
        self.navigations.pop(frame_id, None)
        self.drop_world(self.worlds.get(frame_id))
        if owner := self._frame_owners.pop(frame_id, None):
            self.unread_frames.add(owner)

    def _on_session_closed(self, session: CDPSession) -> None:
        if frame_id := self._frame_sessions.forget(session):
            self._on_document_left(frame_id)

    def _on_request_end(self, request: Request) -> None:
        aborted_url = self.traffic.on_end(request)
        if aborted_url and (pending := self.navigation) and pending.url.partition("#")[0] == aborted_url:
            del self.navigations[self.frame_id]
        self.wake()


def _url_in(tree: Any, frame_id: str) -> str:
    if tree["frame"]["id"] == frame_id:
        return str(tree["frame"]["url"])
    return next(filter(None, (_url_in(child, frame_id) for child in tree.get("childFrames", ()))), "")
