"""Tools that read a page and act on it."""

from typing import Annotated, ClassVar, Literal

from msgspec import Meta, Struct, field

from ..errors import Refusal
from ..grants import Grant
from ..urls import normalize_url, without_query
from .base import BrowserTool, Effect, Ref, require

TYPED_CHARS_MAX = 200_000
FORM_FIELDS_MAX = 100
VIEWPORT_SIDE_MAX_PX = 8192

Phrase = Annotated[str, Meta(min_length=1, max_length=1000, pattern=r"\S")]
Typed = Annotated[str, Meta(max_length=TYPED_CHARS_MAX)]
Expect = Annotated[Phrase, Meta(description="Text to wait for")]
Pixels = Annotated[float, Meta(ge=-1e9, le=1e9)]
Side = Annotated[int, Meta(ge=100, le=VIEWPORT_SIDE_MAX_PX)]
Milliseconds = Annotated[int, Meta(ge=1)]
Limit = Annotated[int, Meta(ge=1, le=5000, description="Most lines; over 500 lifts the 10 KB bound")]
Modifier = Literal["alt", "ctrl", "meta", "shift"]


def _require_one_target(ref: str | None, text: str | None, x: float | None, y: float | None, names: str) -> None:
    given = [ref is not None, text is not None, x is not None or y is not None]
    require(sum(given) == 1 and (x is None) == (y is None), f"Give exactly one target: {names}.")


class PageTool(BrowserTool, kw_only=True):
    grant: ClassVar[Grant] = "browse"
    effect: ClassVar[Effect] = "act"


class Pointed(PageTool, kw_only=True):
    ref: Ref | None = None
    text: Phrase | None = None
    x: Pixels | None = None
    y: Pixels | None = None

    def __post_init__(self) -> None:
        _require_one_target(self.ref, self.text, self.x, self.y, "ref, text, or x and y")


class Navigate(PageTool, kw_only=True):
    """Open a URL, or go back, forward or reload; returns a snapshot. width and height set the viewport. username and
    password answer HTTP authentication."""

    tool = "browser_navigate"

    url: str | None = None
    action: Literal["back", "forward", "reload"] | None = None
    resubmit: Annotated[bool, Meta(description="Let the action repeat a form's POST")] = False
    width: Side | None = None
    height: Side | None = None
    username: Annotated[str, Meta(max_length=1000)] | None = None
    password: Annotated[str, Meta(max_length=4096)] | None = None
    accept_bad_certificate: bool = field(default=False, name="acceptBadCertificate")
    timeout_ms: Milliseconds = field(default=30_000, name="timeoutMs")
    expect: Expect | None = None

    def __post_init__(self) -> None:
        require(self.url is None or self.action is None, "Give url or action, not both.")
        require(not self.resubmit or self.action, "resubmit goes with an action.")
        require((self.width is None) == (self.height is None), "Give width and height together.")
        require(self.url is not None or self.action or self.width, "Give a url, an action, or width and height.")
        if self.url in ("back", "forward", "reload"):
            raise Refusal("INVALID_URL", f'To go {self.url}, give action="{self.url}" in place of url.')
        if self.url is not None:
            self.url = normalize_url(self.url)

    def summary(self) -> str:
        return without_query(self.url) if self.url else self.action or "resize"


class Snapshot(PageTool, kw_only=True):
    """The page's text and controls, with refs, from the viewport on. Actions already return what changed."""

    tool = "browser_snapshot"
    effect = "read"

    ref: Annotated[Ref, Meta(description="Only this part")] | None = None
    cursor: Ref | None = None
    limit: Limit | None = None


class View(PageTool, kw_only=True):
    """Read the page as Markdown, without refs. image adds a screenshot."""

    tool = "browser_view"
    effect = "read"

    ref: Ref | None = None
    cursor: Ref | None = None
    limit: Limit | None = None
    image: bool = False


class Find(PageTool, kw_only=True):
    """Search the whole page for lines with this text (any case) and/or role; returns them with refs."""

    tool = "browser_find"
    effect = "read"

    text: Phrase | None = None
    role: Ref | None = None

    def __post_init__(self) -> None:
        require(self.text or self.role, "Give text, a role, or both.")


class Click(Pointed, kw_only=True):
    """Click one target: a ref, its unique visible text, or x and y in the last screenshot. Waits for the page to
    settle and returns what changed (+ added, ~ changed, - removed), as all actions do."""

    tool = "browser_click"

    button: Literal["left", "right", "middle"] = "left"
    double: bool = False
    modifiers: tuple[Modifier, ...] = ()
    expect: Expect | None = None


class Hover(Pointed, kw_only=True):
    """Move the mouse over a target."""

    tool = "browser_hover"
    effect = "change"

    expect: Expect | None = None


class Drag(Pointed, kw_only=True):
    """Drag a target to the centre of toRef or toText, or to toX and toY."""

    tool = "browser_drag"

    to_ref: Ref | None = field(default=None, name="toRef")
    to_text: Phrase | None = field(default=None, name="toText")
    to_x: Pixels | None = field(default=None, name="toX")
    to_y: Pixels | None = field(default=None, name="toY")
    expect: Expect | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        _require_one_target(self.to_ref, self.to_text, self.to_x, self.to_y, "toRef, toText, or toX and toY")


class Type(PageTool, kw_only=True):
    """Click a field and type at its end. clear replaces its content; submit presses Enter."""

    tool = "browser_type"

    ref: Ref
    text: Typed
    clear: bool = False
    submit: bool = False
    expect: Expect | None = None


class FormField(Struct, frozen=True, forbid_unknown_fields=True):
    ref: Ref
    value: Typed


class FillForm(PageTool, kw_only=True):
    """Set many fields in one call: text, a date as 2030-12-31, an option's label, or true/false for a checkbox or
    radio. submit then presses Enter in the last text field."""

    tool = "browser_fill_form"

    fields: Annotated[list[FormField], Meta(min_length=1, max_length=FORM_FIELDS_MAX)]
    submit: bool = False
    expect: Expect | None = None

    def summary(self) -> str:
        return " ".join(entry.ref for entry in self.fields)


class PressKey(PageTool, kw_only=True):
    """Press a key at the focus: a character, Enter, Tab, Escape, ArrowDown, PageDown, F2, …"""

    tool = "browser_press_key"

    key: Annotated[str, Meta(min_length=1, max_length=64)]
    modifiers: tuple[Modifier, ...] = ()
    system_clipboard: Annotated[bool, Meta(description="Copy or paste with the person's clipboard")] = field(
        default=False, name="systemClipboard"
    )
    expect: Expect | None = None


class Select(Pointed, kw_only=True):
    """Choose values (options' labels or values) in a select or custom list. ref or text names the list."""

    tool = "browser_select"

    values: Annotated[list[Annotated[str, Meta(max_length=1000)]], Meta(max_length=1000)]
    expect: Expect | None = None


class Scroll(PageTool, kw_only=True):
    """Scroll by dx and dy pixels, to y, or until the end of a page that keeps loading. With ref: the scroller at
    that element; ref alone brings it into view."""

    tool = "browser_scroll"
    effect = "change"

    dx: Pixels = 0
    dy: Pixels = 0
    y: Pixels | None = None
    ref: Ref | None = None
    until: Literal["page_end"] | None = None
    max_steps: Annotated[int, Meta(ge=1)] = 25
    step_wait_ms: Annotated[int, Meta(ge=0)] = 250


class WaitFor(PageTool, kw_only=True):
    """Wait for the first of: text shown, textGone, a ref shown, the URL or a request matching a regex. With none,
    sleep."""

    tool = "browser_wait_for"
    effect = "read"

    text: Phrase | None = None
    text_gone: Phrase | None = field(default=None, name="textGone")
    ref_exists: Ref | None = field(default=None, name="refExists")
    url_pattern: Phrase | None = field(default=None, name="urlPattern")
    request_pattern: Phrase | None = field(default=None, name="requestPattern")
    timeout_ms: Milliseconds = field(default=10_000, name="timeoutMs")


class Tabs(PageTool, kw_only=True):
    """List, open, switch or close tabs. With several open, give every tool a tabId or ref, or switch first."""

    tool = "browser_tabs"

    action: Literal["list", "switch", "new", "close"]
    url: str | None = None
    active: Annotated[bool, Meta(description="Switch to the new tab")] = False

    def __post_init__(self) -> None:
        if self.action == "switch" and self.tab_id is None:
            raise Refusal("TABS_BAD_ACTION", "switch needs a tabId.")
        if self.url is not None:
            require(self.action == "new", "url goes with the action new.")
            self.url = normalize_url(self.url)

    def summary(self) -> str:
        return f"{self.action} {without_query(self.url) if self.url else self.tab_id or ''}".strip()


class Screenshot(PageTool, kw_only=True):
    """A picture of the viewport, one element or the full page. labels draws the refs on it."""

    tool = "browser_screenshot"
    effect = "read"

    ref: Ref | None = None
    full_page: bool = field(default=False, name="fullPage")
    labels: bool = False

    def __post_init__(self) -> None:
        require(not (self.ref and self.full_page), "Give ref or fullPage, not both.")


class Dialog(PageTool, kw_only=True):
    """Answer the open alert, confirm, prompt or beforeunload dialog. text is for a prompt."""

    tool = "browser_dialog"

    accept: bool
    text: Typed | None = None
    expect: Expect | None = None
