"""A page's requests. Nothing about one is looked at until a call asks."""

import itertools
import math
import time
from collections import deque

from playwright import async_api as playwright

from .bridge import wait
from .load_errors import LoadError

REQUESTS_KEPT_MAX = 500  # of each kind, so that a page's images cannot push out its fetches
URL_KEPT_CHARS_MAX = 2000

_MAIN_TYPES = frozenset({"document", "fetch", "xhr", "eventsource"})


class Request:
    def __init__(self, request: playwright.Request, number: int = 0, document: int = 0) -> None:
        self.id = number
        self.at = time.time()
        self.document = document  # how often its tab's document had been replaced
        self.url = request.url
        self.method = request.method
        self.kind = request.resource_type
        self.is_navigation = request.is_navigation_request()
        self._request = request

    @property
    def status(self) -> int | None:
        """None until there is a response."""
        return response.status if (response := self._request.existing_response) else None

    @property
    def failure(self) -> LoadError:
        return LoadError(self._request.failure or "")

    @property
    def is_redirected(self) -> bool:
        return self._request.redirected_to is not None

    @property
    def took_ms(self) -> float | None:
        return took_ms if (took_ms := self._request.timing["responseEnd"]) >= 0 else None

    def sent(self) -> tuple[dict[str, str], bytes | None]:
        """Its headers and body."""
        return self._request.headers, self._request.post_data_buffer

    def response_headers(self) -> dict[str, str]:
        return response.headers if (response := self._request.existing_response) else {}

    async def response_body(self) -> bytes:
        return await wait(response.body()) if (response := self._request.existing_response) else b""

    async def server_address(self) -> tuple[str, int] | None:
        response = await wait(self._request.response())
        server = await wait(response.server_addr()) if response else None
        return (server["ipAddress"].strip("[]"), server["port"]) if server else None


class Traffic:
    def __init__(self) -> None:
        self.main: deque[Request] = deque(maxlen=REQUESTS_KEPT_MAX)
        self.assets: deque[Request] = deque(maxlen=REQUESTS_KEPT_MAX)
        self.code_arrived_at = -math.inf  # the last script or style, by the monotonic clock
        self._numbers = itertools.count(1)
        # These two are since the last action began.
        self.finished: deque[str] = deque(maxlen=REQUESTS_KEPT_MAX)  # URLs
        self.loading_code: set[object] = set()  # scripts and styles

    def start_action(self) -> None:
        self.loading_code.clear()
        self.finished.clear()

    def on_start(self, request: playwright.Request, document: int) -> None:
        logged = Request(request, next(self._numbers), document)
        (self.main if logged.kind in _MAIN_TYPES else self.assets).append(logged)
        if logged.kind in ("script", "stylesheet") and len(self.loading_code) < REQUESTS_KEPT_MAX:
            self.loading_code.add(request)

    def on_end(self, request: playwright.Request) -> None:
        if request in self.loading_code:
            self.loading_code.remove(request)
            self.code_arrived_at = time.monotonic()
        self.finished.append(request.url[:URL_KEPT_CHARS_MAX])
