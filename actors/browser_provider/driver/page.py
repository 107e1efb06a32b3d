"""One tab in the browser. This is the only record of its state, which the browser's events keep up to date."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import trio
from playwright import async_api as playwright

from .. import timing
from ..page.scripts import EVENT_BINDING, SCRIPT, WORLD_NAME
from .bridge import Listeners, Sent, wait
from .commands import Commands
from .console import ConsoleLog
from .errors import BrowserError
from .files import BrowserDownload, ChooserInterceptor, FileChooser
from .frame_sessions import FrameSessions
from .input import Input
from .interception import Interceptor
from .navigation import Navigation
from .process import PlaywrightProcess
from .scripts import InitScript
from .traffic import Traffic
from .world import IsolatedWorld

Loss = Literal["closed", "crashed", "hung"]


class OpenDialog(NamedTuple):
    kind: str
    message: str
    default_value: str


class Page:
    # These need `connected` first.
    commands: Commands
    input: Input
    interceptor: Interceptor
    _session: playwright.CDPSession

    def __init__(self, page: playwright.Page, process: PlaywrightProcess) -> None:
        self.navigation = Navigation(page.url)
        self.traffic = Traffic()
        self.console = ConsoleLog(page, self.navigation)
        self.choosers = ChooserInterceptor(page, self._on_chooser)
        self.lost: Loss | None = None
        self.is_shared = False  # it is the person's own
        self.popups_expected = 0

        self.on_blocked = Listeners[[]]()  # by a dialog, or because it is lost
        self.on_popup = Listeners[[list[Page]]]()  # it is one, of one of these pages or of an unknown page
        self.on_closed = Listeners[[]]()
        self.on_shared = Listeners[[]]()
        self.on_script_event = Listeners[[str]]()
        self.on_chooser = Listeners[[FileChooser]]()
        self.on_download = Listeners[[BrowserDownload]]()
        self.on_download_size = Listeners[[str, int]]()  # its URL, and the bytes that it has or will have

        self._page = page
        self._process = process
        self._dialog: playwright.Dialog | None = None
        self._download_urls: dict[str, str] = {}  # of running downloads, by the browser's id
        self._frame_sessions = FrameSessions(page, self._listen)
        self._changed = trio.Event()
        self._connecting = Sent(self._connect())
        page.on("close", self._on_close)
        page.on("crash", lambda _: self.lose("crashed"))
        page.on("request", self._on_request)
        page.on("requestfinished", self._on_request_end)
        page.on("requestfailed", self._on_request_end)
        page.on("download", self._on_download)

    async def _connect(self) -> None:
        session = self._session = await self._page.context.new_cdp_session(self._page)
        self.commands = Commands(session)
        self.input = Input(self._page, session)
        self.interceptor = Interceptor(session)
        self._listen(session)
        session.on("Page.downloadWillBegin", lambda event: self._download_urls.update({event["guid"]: event["url"]}))
        session.on("Page.downloadProgress", self._on_download_progress)
        Sent(session.send("Page.enable"))
        Sent(session.send("Page.addScriptToEvaluateOnNewDocument", {"source": SCRIPT, "worldName": WORLD_NAME}))

    async def connected(self) -> None:
        """This never waits for the page itself."""
        await self._connecting.result()

    async def ready(self) -> None:
        await self.connected()
        if not self.navigation.frame_id:
            tree = (await wait(self._session.send("Page.getFrameTree")))["frameTree"]
            self.navigation.on_committed(tree, is_replacement=False)

    @property
    def url(self) -> str:
        return self.navigation.url

    @property
    def frame_urls(self) -> list[str]:
        return [frame.url for frame in self._page.frames]

    @property
    def dialog(self) -> OpenDialog | None:
        return OpenDialog(one.type, one.message, one.default_value) if (one := self._dialog) else None

    async def until(self, condition: Callable[[], object]) -> None:
        while not condition():
            with trio.move_on_after(timing.NAVIGATION_START_S / 5):  # some conditions turn with the clock
                await self._changed.wait()

    def wake(self) -> None:
        self._changed.set()
        self._changed = trio.Event()

    def start_action(self) -> None:
        """From here on, requests, failures and popups belong to the next action."""
        self.traffic.start_action()
        self.navigation.start_action()
        self.popups_expected = 0

    def main_world(self) -> IsolatedWorld:
        return IsolatedWorld(self._session, self.navigation.frame_id)

    async def world_in_own_process(self, frame_id: str) -> IsolatedWorld:
        return IsolatedWorld(await self._frame_sessions.of(frame_id), frame_id)

    async def probe(self) -> None:
        """Fails if the tab has ended. The browser answers it, not the page."""
        await self.connected()
        await wait(self._session.send("Target.getTargetInfo"))

    async def answers(self, limit_s: float) -> bool:
        """Whether the page's thread gets to a call in time. A refusal is an answer too."""
        with trio.move_on_after(limit_s) as waiting:
            try:
                await self.connected()
                await wait(self._session.send("Runtime.evaluate", {"expression": "0"}))
            except BrowserError:
                self._process.exit_if_dead()
        return not waiting.cancelled_caught

    async def answer_dialog(self, accept: bool, text: str | None) -> None:
        """Without a text, a prompt gets its default."""
        if dialog := self._dialog:
            self._dialog = None
            await wait(dialog.accept(dialog.default_value if text is None else text) if accept else dialog.dismiss())
            if dialog.type == "beforeunload" and not accept:
                self.navigation.forget_pending()

    def run_in_frames(self, source: str, *, main_only: bool = False) -> None:
        for frame in [self._page.main_frame] if main_only else self._page.frames:
            Sent(frame.evaluate(source))

    def run_in_new_documents(self, source: str) -> InitScript:
        return InitScript(self._page, source)

    async def resize(self, width: int, height: int) -> None:
        await wait(self._page.set_viewport_size({"width": width, "height": height}))

    async def close(self) -> None:
        await wait(self._page.close())

    def lose(self, how: Loss) -> None:
        self.lost = self.lost or how
        self._dialog = None
        self.on_blocked.tell()

    def note_dialog(self, dialog: playwright.Dialog) -> None:
        self._dialog = dialog
        self.on_blocked.tell()

    def note_popup(self) -> None:
        self.popups_expected = max(0, self.popups_expected - 1)
        self.wake()

    def _listen(self, session: playwright.CDPSession) -> None:
        def on(event: str, handle: Callable[[Any], object]) -> None:
            def handle_and_wake(parameters: Any) -> None:
                handle(parameters)
                self.wake()

            session.on(event, handle_and_wake)

        navigation = self.navigation
        on("Page.frameRequestedNavigation", self._on_navigation_requested)
        on("Page.frameStartedNavigating", navigation.on_started)
        on("Page.frameNavigated", navigation.on_committed)
        on("Page.navigatedWithinDocument", navigation.on_routed)
        on("Page.frameStoppedLoading", lambda event: navigation.pending_by_frame.pop(event["frameId"], None))
        on("Page.frameDetached", lambda event: navigation.on_left(event["frameId"]))
        on("Page.windowOpen", lambda _: setattr(self, "popups_expected", self.popups_expected + 1))
        on("Page.javascriptDialogClosed", lambda _: setattr(self, "_dialog", None))
        on("Runtime.bindingCalled", self._on_binding_called)
        on("Reins.shared", self._on_shared)  # from the browser-link
        on("close", lambda _: self._on_session_closed(session))

    def _on_session_closed(self, session: playwright.CDPSession) -> None:
        if frame_id := self._frame_sessions.forget(session):
            self.navigation.on_left(frame_id)

    def _on_navigation_requested(self, event: Any) -> None:
        if event["disposition"] == "currentTab":
            if event["frameId"] not in self.navigation.pending_by_frame:
                self.navigation.expect(event["url"], event["frameId"])
        elif event["disposition"] != "download":
            self.popups_expected = max(1, self.popups_expected)

    def _on_binding_called(self, event: Any) -> None:
        if event["name"] == EVENT_BINDING:
            self.on_script_event.tell(event["payload"])

    def _on_shared(self, _: object) -> None:
        self.is_shared = True
        self.on_shared.tell()

    def _on_close(self, _: object) -> None:
        self.lose("closed")
        self.on_closed.tell()

    def _on_request(self, request: playwright.Request) -> None:
        self.navigation.on_request(request)
        self.traffic.on_start(request, self.navigation.documents)

    def _on_request_end(self, request: playwright.Request) -> None:
        self.traffic.on_end(request)
        self.navigation.on_request_end(request)
        self.wake()

    def _on_chooser(self, chooser: FileChooser) -> None:
        self.on_chooser.tell(chooser)
        self.wake()

    def _on_download(self, download: playwright.Download) -> None:
        self.popups_expected = 0  # a new tab that becomes a download never opens
        self.on_download.tell(BrowserDownload(download))
        self.wake()

    def _on_download_progress(self, event: Any) -> None:
        find = self._download_urls.get if event["state"] == "inProgress" else self._download_urls.pop
        if url := find(event["guid"], ""):
            self.on_download_size.tell(url, max(event["totalBytes"], event["receivedBytes"]))
