"""Tools that are about the session, not about a page."""

from typing import Annotated, Any

from msgspec import Meta, Struct

from .base import BrowserTool, Tool

BATCH_ITEMS_MAX = 50


class BatchItem(Struct, frozen=True, forbid_unknown_fields=True):
    name: Annotated[str, Meta(description="click, type, …")]
    input: dict[str, Any] = {}


class Batch(BrowserTool, kw_only=True):
    """Run up to 50 browser tools in order. The reply marks each done, failed or not started."""

    tool = "browser_batch"
    grant = "browse"
    effect = "act"
    performer = "mcp-front"

    actions: list[BatchItem]
    stop_on_error: bool = True


class RequestTakeover(Tool, kw_only=True):
    """Hand the browser to the person for a login, second factor or CAPTCHA, and wait for the hand-back.
    Call again to keep waiting."""

    tool = "request_takeover"
    grant = "browse"
    effect = "change"
    performer = "supervisor"

    reason: Annotated[str, Meta(max_length=500, description="What the person should do")] = ""

    def summary(self) -> str:
        return self.reason
