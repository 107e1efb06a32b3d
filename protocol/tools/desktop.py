"""Tools that see and control desktop applications."""

from typing import Annotated, ClassVar, Literal

from msgspec import Meta

from ..errors import Refusal
from ..grants import Grant
from .base import Effect, Performer, Ref, Tool

TEXT_CHARS_MAX = 50_000
MENU_DEPTH_MAX = 16
SCROLL_NOTCHES_MAX = 50

WindowId = Annotated[int, Meta(ge=1)]
Pixel = Annotated[float, Meta(ge=0)]
Name = Annotated[str, Meta(min_length=1, max_length=200)]
Text = Annotated[str, Meta(max_length=TEXT_CHARS_MAX)]


def _check(holds: object, tool: Tool, problem: str) -> None:
    if not holds:
        raise Refusal("INVALID_ARGUMENT", f"{tool.tool}: {problem}.")


def _check_target(tool: Tool, ref: str | None, x: float | None, y: float | None, prefix: str = "") -> None:
    is_whole = (x is None and y is None) if ref else (x is not None and y is not None)
    _check(is_whole, tool, f"give either {prefix}ref, or both {prefix}x and {prefix}y")


class DesktopTool(Tool, kw_only=True):
    performer: ClassVar[Performer] = "desktop-driver"
    grant: ClassVar[Grant] = "app"


class WindowTool(DesktopTool, kw_only=True):
    window: WindowId | None = None
    screenshot: bool = False

    def __post_init__(self) -> None:
        is_named = self.window or getattr(self, "ref", None) or getattr(self, "cursor", None)
        _check(is_named, self, "name a window from desktop_windows")

    def summary(self) -> str:
        return super().summary() or (f"window {self.window}" if self.window else "")


class Action(WindowTool, kw_only=True):
    effect: ClassVar[Effect] = "act"

    expect: Name | None = None


class Input(Action, kw_only=True):
    foreground: bool = False

    def summary(self) -> str:
        return super().summary() + " foreground" * self.foreground


class Windows(DesktopTool, kw_only=True):
    """List desktop windows with their ids. Titles may be hidden until you name an app."""

    tool = "desktop_windows"
    effect = "read"

    app: Name | None = None


class Launch(DesktopTool, kw_only=True):
    """Start an installed application by name, optionally on a file, and observe its window."""

    tool = "desktop_launch"
    grant = "launch"
    effect = "act"

    app: Name
    file: Annotated[str, Meta(min_length=1, max_length=4096)] | None = None

    def summary(self) -> str:
        return self.app


class Observe(WindowTool, kw_only=True):
    """Read a window as lines with refs; do this before acting on it. With ref: all of a long text, a table's rows
    (from row), or a row's cells."""

    tool = "desktop_observe"
    effect = "read"

    ref: Ref | None = None
    row: Annotated[int, Meta(ge=1, le=2**31 - 1)] | None = None
    cursor: Ref | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        _check(self.ref or not self.row, self, "row needs the ref of a table")


class Click(Input, kw_only=True):
    """Click a ref, or x,y of the window's screenshot. Desktop actions reply with what changed; expect waits for a
    text. They work in the background; foreground takes the person's mouse and keyboard and needs their approval."""

    tool = "desktop_click"

    ref: Ref | None = None
    x: Pixel | None = None
    y: Pixel | None = None
    button: Literal["left", "right", "middle"] = "left"
    double: bool = False

    def __post_init__(self) -> None:
        _check_target(self, self.ref, self.x, self.y)
        super().__post_init__()


class Type(Input, kw_only=True):
    """Append text to a ref (clear replaces it), or type at the window's caret. Also sets a slider's number or a
    combobox's option. submit presses Enter."""

    tool = "desktop_type"

    text: Text
    ref: Ref | None = None
    clear: bool = False
    submit: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self.text = self.text.replace("\r\n", "\n").replace("\r", "\n")
        has_controls = any((char < " " and char not in "\n\t") or "\x7f" <= char <= "\x9f" for char in self.text)
        _check(not has_controls, self, "text holds a control character; press keys with desktop_key")
        _check("{{secret:" not in self.text, self, "secrets belong to web origins, so only browser tools type them")


class Key(Input, kw_only=True):
    """Press a key or shortcut in a window: Enter, F2, ctrl+s."""

    tool = "desktop_key"

    key: Name
    modifiers: tuple[Literal["alt", "ctrl", "meta", "shift"], ...] = ()


class Scroll(Input, kw_only=True):
    """Scroll at a ref, at x,y, or in the window's middle, by amount wheel notches."""

    tool = "desktop_scroll"
    effect = "change"

    direction: Literal["up", "down", "left", "right"] = "down"
    amount: Annotated[int, Meta(ge=1, le=SCROLL_NOTCHES_MAX)] = 5
    ref: Ref | None = None
    x: Pixel | None = None
    y: Pixel | None = None

    def __post_init__(self) -> None:
        if self.x is not None or self.y is not None:
            _check_target(self, self.ref, self.x, self.y)
        super().__post_init__()


class Drag(Input, kw_only=True):
    """Drag from a ref or x,y to another in the same window."""

    tool = "desktop_drag"

    ref: Ref | None = None
    x: Pixel | None = None
    y: Pixel | None = None
    to_ref: Ref | None = None
    to_x: Pixel | None = None
    to_y: Pixel | None = None

    def __post_init__(self) -> None:
        _check_target(self, self.ref, self.x, self.y)
        _check_target(self, self.to_ref, self.to_x, self.to_y, "to_")
        super().__post_init__()


class Menu(Action, kw_only=True):
    """Choose from a window's menu bar by path, such as ["File","Save As"]. A path to a submenu lists its items."""

    tool = "desktop_menu"

    path: Annotated[tuple[Name, ...], Meta(min_length=1, max_length=MENU_DEPTH_MAX)]


class Clipboard(DesktopTool, kw_only=True):
    """Read the clipboard's text, or replace it with text, for use in this window."""

    tool = "desktop_clipboard"
    grant = "clipboard"
    effect = "act"

    window: WindowId
    text: Text | None = None

    def summary(self) -> str:
        return "read" if self.text is None else "write"
