"""A tab's requests since its last action began, as far as waiting depends on them."""

import math
import time
from collections import deque

from playwright.async_api import Request

REQUESTS_KEPT_MAX = 500
URL_KEPT_CHARS_MAX = 2000


class Traffic:
    def __init__(self) -> None:
        self.loading_code: set[Request] = set()  # scripts and styles
        self.code_arrived_at = -math.inf  # the last of them, by the monotonic clock
        self.finished: deque[str] = deque(maxlen=REQUESTS_KEPT_MAX)  # URLs
        self.load_error = ""  # why the last navigation failed, as net::ERR_…
        self.redirected_to = ""  # where a server last sent the tab's navigation on to
        self._page_request: Request | None = None  # of the navigation that has yet to commit

    def start_anew(self) -> None:
        self.loading_code.clear()
        self.finished.clear()
        self.load_error = self.redirected_to = ""

    def take_page_method(self) -> str | None:
        request, self._page_request = self._page_request, None
        return request.method if request else None

    def take_left_for_application(self) -> bool:
        if self.redirected_to.startswith("http") or not self.redirected_to:
            return False
        self.redirected_to = ""
        return True

    def on_start(self, request: Request) -> None:
        if loads_page(request):
            self._page_request = request
            self.redirected_to = request.url if request.redirected_from else ""
        if request.resource_type in ("script", "stylesheet") and len(self.loading_code) < REQUESTS_KEPT_MAX:
            self.loading_code.add(request)

    def on_end(self, request: Request) -> str | None:
        """If this was a navigation of the tab and it was aborted, returns the URL that it set out for."""
        if request in self.loading_code:
            self.loading_code.remove(request)
            self.code_arrived_at = time.monotonic()
        self.finished.append(request.url[:URL_KEPT_CHARS_MAX])
        if request.failure and loads_page(request):
            self.load_error = request.failure
            if "ABORTED" in request.failure:
                if request is self._page_request:
                    self._page_request = None
                return _first_url(request)
        return None


def loads_page(request: Request) -> bool:
    return request.is_navigation_request() and request.frame.parent_frame is None


def _first_url(request: Request) -> str:
    return _first_url(request.redirected_from) if request.redirected_from else request.url
