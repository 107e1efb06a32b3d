"""Tools for looking behind a page: scripts, cookies, requests, attributes and logs."""

from typing import Annotated, Any, Literal

from msgspec import Meta, field

from ..urls import URL_CHARS_MAX, normalize_url
from .base import Ref, require
from .page import PageTool, Phrase

SCRIPT_CHARS_MAX = 100_000
REQUEST_BODY_CHARS_MAX = 1_000_000

Count = Annotated[int, Meta(ge=1, description="The last N")]
# Some model APIs refuse a parameter without a type. Any JSON value is still accepted.
Json = Annotated[Any, Meta(description="Or an array, as JSON text", extra_json_schema={"type": "object"})]
Age = Annotated[int, Meta(ge=0, description="Greatest age")]


class EvalJs(PageTool, kw_only=True):
    """Run JavaScript in the top frame and return its last value as JSON. May ask the person."""

    tool = "browser_eval_js"
    grant = "script"

    expression: Annotated[str, Meta(min_length=1, max_length=SCRIPT_CHARS_MAX)]
    await_promise: bool = field(default=True, name="awaitPromise")


class GetCookie(PageTool, kw_only=True):
    """The cookies of the tab's URL or another, without HttpOnly values. May ask the person."""

    tool = "browser_get_cookie"
    grant = "cookies"
    effect = "read"

    url: str | None = None
    name: Phrase | None = None

    def __post_init__(self) -> None:
        if self.url is not None:
            self.url = normalize_url(self.url)


class Request(PageTool, kw_only=True):
    """Send an HTTP request to the tab's own origin, with its cookies. url may be relative. May ask the person."""

    tool = "browser_request"
    grant = "request"

    url: Annotated[str, Meta(max_length=URL_CHARS_MAX)]
    method: Literal["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD"] = "GET"
    headers: dict[str, str] = {}  # noqa: RUF012 - msgspec copies it
    body: Annotated[str, Meta(max_length=REQUEST_BODY_CHARS_MAX)] | None = None
    json: Json = None

    def __post_init__(self) -> None:
        if self.method in ("GET", "HEAD"):
            require(not self.body and self.json is None, f"A {self.method} request has no body. Give another method.")

    def summary(self) -> str:
        return self.method


class Inspect(PageTool, kw_only=True):
    """Read fields of an element: text, value, tag, role, name, checked, disabled, html, innerHtml, has_handler, or
    any attribute."""

    tool = "browser_inspect"
    effect = "read"

    ref: Ref
    fields: Annotated[list[Phrase], Meta(min_length=1, max_length=50)]


class NetworkLog(PageTool, kw_only=True):
    """The tab's requests: pages, fetches and whatever failed; all adds assets. id gives one request's headers and
    response body, and may ask the person."""

    tool = "browser_network_log"
    effect = "read"

    limit: Count = 50
    since_ms: Age | None = field(default=None, name="sinceMs")
    filter: Annotated[Phrase, Meta(description="Text in the URL")] | None = None
    all: bool = False
    id: Annotated[int, Meta(ge=1)] | None = None
    offset: Annotated[int, Meta(ge=0, description="In the body")] = 0


class Console(PageTool, kw_only=True):
    """The page's console messages and uncaught errors, of this level or worse; all adds earlier pages'."""

    tool = "browser_console"
    effect = "read"

    level: Literal["debug", "info", "warning", "error"] = "info"
    all: bool = False
    limit: Count = 50
    since_ms: Age | None = field(default=None, name="sinceMs")
