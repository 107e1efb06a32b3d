"""Where a page is, and where it is going. CDP reports its frames and Playwright its requests; they meet only here."""

import math
from typing import Any, NamedTuple

import trio
from playwright import async_api as playwright

from .. import timing
from .bridge import Listeners
from .load_errors import LoadError


class PendingNavigation(NamedTuple):
    url: str
    lapses_at: float = math.inf  # for one that was asked for and has not begun


class Navigation:
    def __init__(self, url: str) -> None:
        self.url = url
        self.frame_id = ""  # of the main frame
        self.commits = 0  # of the main frame, those within a document too
        self.documents = 0  # how often the main frame's document has been replaced
        self.shows_error_page = False
        self.method: str | None = None  # that a reload would use, if that is known
        self.error = LoadError()  # why the last one failed, since the last action began
        self.redirected_to = ""  # where a server last sent it on to, since then
        self.pending_by_frame: dict[str, PendingNavigation] = {}
        self.on_document_left = Listeners[[str]]()  # with its frame's id
        self.on_replaced = Listeners[[]]()  # the main frame has another document
        self._fetched_by: str | None = None
        self._request: playwright.Request | None = None  # of the navigation that has yet to commit
        self._requested_url = ""

    @property
    def pending(self) -> PendingNavigation | None:
        """The main frame's. Until it ends, the browser holds back everything that is sent to the page."""
        found = self.pending_by_frame.get(self.frame_id)
        return found if found and found.lapses_at > trio.current_time() else None

    @property
    def destination(self) -> str:
        """The URL of the pending navigation, after the redirects so far."""
        return self._requested_url if self.pending else ""

    def expect(self, url: str, frame_id: str = "") -> None:
        lapses_at = trio.current_time() + timing.NAVIGATION_START_S
        self.pending_by_frame[frame_id or self.frame_id] = PendingNavigation(url, lapses_at)

    def forget_pending(self) -> None:
        self.pending_by_frame.pop(self.frame_id, None)

    def start_action(self) -> None:
        self.error, self.redirected_to = LoadError(), ""

    def take_left_for_application(self) -> bool:
        if self.redirected_to.startswith("http") or not self.redirected_to:
            return False
        self.redirected_to = ""
        return True

    def on_started(self, event: Any) -> None:
        if "samedocument" not in event["navigationType"].lower():
            self.pending_by_frame[event["frameId"]] = PendingNavigation(event["url"])

    def on_committed(self, event: Any, is_replacement: bool = True) -> None:
        frame = event["frame"]
        if is_replacement:
            self.on_left(frame["id"])
        if "parentId" not in frame:
            self.frame_id = frame["id"]
            self.commits += 1
            self.documents += is_replacement
            self.url = frame.get("unreachableUrl") or frame["url"] + frame.get("urlFragment", "")
            self.shows_error_page = "unreachableUrl" in frame
            self.method = self._fetched_by = self._request.method if self._request else None
            self._request = None
            self.on_replaced.tell()

    def on_routed(self, event: Any) -> None:
        if event["frameId"] == self.frame_id:
            self.url = event["url"]
            self.commits += 1
            # A place in the history that the page has made itself is reloaded by GET.
            self.method = "GET" if event.get("navigationType") == "historyApi" else self._fetched_by
        if (going := self.pending_by_frame.get(event["frameId"])) and going.lapses_at < math.inf:
            del self.pending_by_frame[event["frameId"]]

    def on_left(self, frame_id: str) -> None:
        self.pending_by_frame.pop(frame_id, None)
        self.on_document_left.tell(frame_id)

    def on_request(self, request: playwright.Request) -> None:
        if _loads_page(request):
            self._request, self._requested_url = request, request.url
            self.redirected_to = request.url if request.redirected_from else ""

    def on_request_end(self, request: playwright.Request) -> None:
        if request.failure and _loads_page(request):
            self.error = LoadError(request.failure)
            if self.error.is_aborted:  # CDP does not always say so
                if request is self._request:
                    self._request = None
                if self.pending and self.pending.url.partition("#")[0] == _first_url(request):
                    self.forget_pending()


def _loads_page(request: playwright.Request) -> bool:
    return request.is_navigation_request() and request.frame.parent_frame is None


def _first_url(request: playwright.Request) -> str:
    return _first_url(request.redirected_from) if request.redirected_from else request.url
