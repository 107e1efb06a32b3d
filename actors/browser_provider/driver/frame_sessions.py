"""A cross-site frame lives in another process, which has its own session."""

from collections.abc import Callable

from playwright.async_api import CDPSession, Frame, Page

from .bridge import Sent, wait
from .errors import BrowserError, DocumentGone


class FrameSessions:
    def __init__(self, page: Page, listen: Callable[[CDPSession], None]) -> None:
        self._page = page
        self._listen = listen
        self._known: dict[Frame, tuple[str, CDPSession]] = {}  # with the frame's id

    async def of(self, frame_id: str) -> CDPSession:
        for frame in self._page.frames[1:]:
            if frame not in self._known:
                try:
                    session = await wait(self._page.context.new_cdp_session(frame))
                    target = (await wait(session.send("Target.getTargetInfo")))["targetInfo"]["targetId"]
                except BrowserError:
                    continue  # it shares its parent's process
                self._known[frame] = (target, session)
                self._listen(session)
                Sent(session.send("Page.enable"))
        for frame, (target, session) in list(self._known.items()):
            if frame.is_detached():
                del self._known[frame]
            elif target == frame_id:
                return session
        raise DocumentGone

    def forget(self, session: CDPSession) -> str | None:
        """Returns the id of its frame, if it was a frame's."""
        for frame, (target, own) in self._known.items():
            if own is session:
                del self._known[frame]
                return target
        return None
