"""A page as the loop knows it, from the observations of the ordinary tools."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

from msgspec.structs import replace

from .....protocol.observations import FrameOrigin, Line, Observation, TabHeader
from .....protocol.urls import origin_of
from ....runtime.rendering import render, shortened
from .privacy import HIDDEN, Privacy
from .task import failure

ANCHOR_LINES_MAX = 20  # how far back the line that tells look-alikes apart may stand
NEIGHBOURS_BEFORE = 3
TARGET_CHARS_MAX = 300

TOGGLES = frozenset({"checkbox", "switch", "radio"})
TEXT_FIELDS = frozenset({"textbox", "searchbox", "spinbutton", "combobox", "slider"})
CLICKABLE = TOGGLES | {"button", "link", "clickable", "combobox", "option", "tab", "treeitem", "row", "gridcell"}
CLICKABLE |= {"menuitem", "menuitemcheckbox", "menuitemradio", "heading"}


class PageLine(Line, frozen=True):
    """A line, with the origin of its frame and the forms in which it may leave the run."""

    origin: str = ""
    text: str = ""  # the whole line with private values hidden, for the model
    mask: Callable[[str], str] = str

    @classmethod
    def of(cls, line: Line, origin: str, privacy: Privacy) -> "PageLine":
        shown = replace(line, value=HIDDEN) if line.value and line.ref in privacy.fields else line
        mask = privacy.mask
        return cls(line.role, line.name, line.ref, line.value, line.states, origin, mask(render(shown)), mask)

    @property
    def label(self) -> str:
        """Its text without the value, so it may be stored too."""
        return self.mask(render(Line(self.role, self.name)))

    @property
    def signature(self) -> tuple[object, ...]:
        """Equal for lines that a person would call the same, even after a reload."""
        return self.role, self.name, self.value, tuple(state for state in self.states if state != "focused")

    @property
    def is_usable(self) -> bool:
        return bool(self.ref) and "disabled" not in self.states and "type=file" not in self.states

    @property
    def is_clickable(self) -> bool:
        opens_picker = self.role == "textbox" and "readonly" in self.states
        return self.is_usable and (self.role in CLICKABLE or opens_picker)

    @property
    def takes_text(self) -> bool:
        return self.is_usable and self.role in TEXT_FIELDS and "readonly" not in self.states


def signatures(lines: list[PageLine]) -> list[object]:
    return [line.signature for line in lines]


def header_of(reply: Observation) -> TabHeader:
    if not isinstance(reply.header, TabHeader):
        raise failure("OBSERVATION", "The browser's reply names no tab.")
    return reply.header


@dataclass
class PageView:
    title: str
    url: str
    origin: str
    lines: list[PageLine] = field(default_factory=list)
    dialog: PageLine | None = None
    options: dict[str, list[PageLine]] = field(default_factory=dict)  # of each select, by its ref
    was_changing: bool = False  # while it was read, or just before

    @classmethod
    def of(cls, reply: Observation, privacy: Privacy) -> "PageView":
        """As much of the page as this one reply shows."""
        header = header_of(reply)
        origin = str(origin_of(header.url) or "")
        page = cls(header.title, header.url, origin)
        for item in reply.items:
            if isinstance(item, FrameOrigin):
                origin = item.origin
            elif isinstance(item, Line):
                page.lines.append(PageLine.of(item, origin, privacy))
        return page

    @cached_property
    def _places(self) -> dict[str, int]:
        return {line.ref: place for place, line in enumerate(self.lines) if line.ref}

    @cached_property
    def _name_counts(self) -> Counter[tuple[str, str]]:
        return Counter((line.role, line.name) for line in self.lines)

    @cached_property
    def fingerprint(self) -> int:
        return hash((self.url, self.dialog, frozenset(line.signature for line in self.lines)))

    def line(self, ref: str) -> PageLine | None:
        return self.lines[self._places[ref]] if ref in self._places else None

    def has_duplicates(self, line: PageLine) -> bool:
        return self._name_counts[line.role, line.name] > 1

    def anchor(self, line: PageLine) -> PageLine | None:
        """For one of several "Open" buttons: the nearest line before it that is one of a kind."""
        if not self.has_duplicates(line):
            return None
        place = self._places[line.ref]
        before = self.lines[max(0, place - ANCHOR_LINES_MAX) : place]
        return next((other for other in reversed(before) if not self.has_duplicates(other)), None)

    def surroundings(self, line: PageLine) -> list[PageLine]:
        """The line among those that give it its meaning."""
        place = self._places[line.ref]
        near = self.lines[max(0, place - NEIGHBOURS_BEFORE) : place + 2]
        anchor = self.anchor(line)
        return [anchor, *near] if anchor and anchor not in near else near

    def describe(self, line: PageLine, chars: int = TARGET_CHARS_MAX) -> str:
        anchor = self.anchor(line)
        return shortened(f"{line.label} after {anchor.label}" if anchor else line.label, chars)

    def shows(self, wanted: str) -> bool:
        """What fields hold or offer does not count: typing the text is not reaching it."""
        lines = [self.dialog] if self.dialog else self.lines
        return _normalized(wanted) in _normalized(" ".join(line.name for line in lines if line.role != "options"))


def _normalized(text: str) -> str:
    """A sentence with a link in it is several lines, so the spaces around punctuation are not known."""
    return re.sub(r" ?([^\w ]) ?", r"\1", " ".join(text.split()))
