"""What the agent has been shown: refs, each window's last observation, and lines and diffs of them."""

import itertools
import json
import re
from collections.abc import Hashable, Sequence

import trio

from ....protocol.errors import Refusal
from ....protocol.observations import Observation, Text
from ..common.applications import Application
from ..common.backend import TEXT_LINE_CHARS_MAX, Node, Reading, Window, WindowKey, stale

REFS_MAX = 100_000
NAME_CHARS_MAX = 300
# JSON leaves these as they are, though some readers start a new line at them.
_LINE_BREAKS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}


def quote(text: str, chars_max: int = TEXT_LINE_CHARS_MAX) -> str:
    return json.dumps(text[:chars_max] + "…" * (len(text) > chars_max), ensure_ascii=False).translate(_LINE_BREAKS)


def header(window: Window, application: Application) -> str:
    marks = " minimised" * (not window.is_visible) + " modal" * bool(window.blocks)
    return f"window {window.id} · {application.name} · {quote(window.title, NAME_CHARS_MAX)}{marks}"


def plain_reply(text: str, image: bytes | None = None, kind: str = "", place: str = "") -> Observation:
    return Observation([Text(text)], image=image, image_type=kind, place=place)


class ShownWindow:
    """The last observation of one window."""

    def __init__(self, window: Window, reading: Reading) -> None:
        self.window = window
        self.reading = reading
        self.first_seen_at = trio.current_time()
        self.picture: tuple[tuple[int, int], tuple[int, int]] | None = None  # the window's size, and the screenshot's


class ShownWindows:
    def __init__(self, ref_prefix: str) -> None:
        self._prefix = ref_prefix
        self._numbers = itertools.count(1)
        self._views: dict[WindowKey, ShownWindow] = {}
        self._refs: dict[tuple[WindowKey, Hashable], str] = {}
        self._nodes: dict[str, tuple[WindowKey, Node]] = {}

    def void(self) -> None:
        self._views.clear()
        self._refs.clear()
        self._nodes.clear()

    def record(self, window: Window, reading: Reading) -> ShownWindow:
        view = self._views.setdefault(window.key, ShownWindow(window, reading))
        view.window, view.reading = window, reading
        return view

    def find(self, window: Window) -> ShownWindow | None:
        return self._views.get(window.key)

    def current(self, window: Window) -> ShownWindow:
        if view := self.find(window):
            return view
        raise Refusal("OBSERVE_FIRST", f"Call desktop_observe on window {window.id} before acting on it.")

    def resolve(self, ref: str) -> tuple[WindowKey, Node]:
        """The window and the node, as last shown."""
        if ref not in self._nodes:
            raise stale(f"{quote(ref)} is not a current desktop ref.")
        return self._nodes[ref]

    def check_name(self, ref: str, reading: Reading) -> None:
        """A button that says Erase where it said Start is another button. One that counts down is the same."""
        shown = self.resolve(ref)[1]
        now = next((node for node in reading.nodes if node.key == shown.key), shown)
        if shown.role in ("button", "menuitem") and re.sub(r"\d+", "", now.name) != re.sub(r"\d+", "", shown.name):
            raise stale(f"That {shown.role} now says {quote(now.name, NAME_CHARS_MAX)}.")

    def line(self, window: Window, node: Node) -> str:
        name = quote(node.name) if node.role in ("text", "row") else quote(node.name, NAME_CHARS_MAX)
        ref = "" if node.handle is None else f" [ref={self._ref(window, node)}]"
        return " ".join([f"{node.role} {name}{ref}", *([f"= {quote(node.value)}"] if node.value else []), *node.states])

    def _ref(self, window: Window, node: Node) -> str:
        key = window.key, node.key
        if key not in self._refs:
            if len(self._refs) >= REFS_MAX:
                del self._nodes[self._refs.pop(next(iter(self._refs)))]
            self._refs[key] = f"{self._prefix}{next(self._numbers)}"
        self._nodes[self._refs[key]] = window.key, node
        return self._refs[key]

    def diff(self, window: Window, old: Sequence[Node], new: Sequence[Node]) -> list[str]:
        """Added and changed lines in reading order, then removed ones."""
        before = {node.key: node for node in old}
        lines = []
        for node in new:
            was = before.pop(node.key, None)
            if was is None or (was.content, was.states) != (node.content, node.states):
                lines.append(f"{'~' if was else '+'} {self.line(window, node)}")
        return lines + [f"- {self.line(window, node)}" for node in before.values()]
