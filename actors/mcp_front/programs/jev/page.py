"""A page as the loop knows it, from the observations of the ordinary tools."""

import re
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from msgspec.structs import replace

from .....protocol import observations as seen
from .....protocol.urls import origin_of
from ....runtime.rendering import render
from .privacy import HIDDEN, Privacy
from .task import failure

ANCHOR_LINES_MAX = 20  # how far back the line that tells look-alikes apart may stand
NEIGHBOURS_BEFORE = 3

TOGGLES = frozenset({"checkbox", "switch", "radio"})
TEXT_FIELDS = frozenset({"textbox", "searchbox", "spinbutton", "combobox", "slider"})
CLICKABLE = TOGGLES | {"button", "link", "clickable", "combobox", "option", "tab", "treeitem", "row", "gridcell"}
CLICKABLE |= {"menuitem", "menuitemcheckbox", "menuitemradio", "heading"}


class Line(NamedTuple):
    role: str
    name: str
    ref: str
    value: str
    states: tuple[str, ...]
    origin: str
    text: str  # the whole line with private values hidden: the only part that is ever sent
    label: str  # the same without the value, so it may be stored too

    @classmethod
    def of(cls, line: seen.Line, origin: str, privacy: Privacy) -> "Line":
        shown = replace(line, value=HIDDEN) if line.value and line.ref in privacy.fields else line
        text, label = (privacy.mask(render(one)) for one in (shown, seen.Line(line.role, line.name)))
        return cls(line.role, line.name, line.ref, line.value, line.states, origin, text, label)

    @property
    def looks(self) -> tuple[object, ...]:
        """What a person would call the same line, even after a reload."""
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


@dataclass
class Part:
    """One reply."""

    tab: int = 0
    title: str = ""
    url: str = ""
    origin: str = ""
    lines: list[Line] = field(default_factory=list)
    cursor: str = ""
    has_changes: bool = False
    has_dialog: bool = False
    has_closed: bool = False
    popup: int = 0

    @classmethod
    def of(cls, observation: seen.Observation, privacy: Privacy) -> "Part":
        if not isinstance(header := observation.header, seen.TabHeader):
            raise failure("OBSERVATION", "The browser's reply names no tab.")
        origin = str(origin_of(header.url) or "")
        part = cls(header.id, header.title, header.url, origin, has_changes=bool(observation.earlier))
        for item in observation.items:
            match item:
                case seen.Line():
                    part.lines.append(Line.of(item, origin, privacy))
                case seen.FrameOrigin():
                    origin = item.origin
                case seen.Omission():
                    part.cursor = item.cursor
                case seen.Change():
                    part.has_changes = True
                case seen.Remark(kind="tab_opened"):
                    part.popup = item.tab
                case seen.Remark(kind="dialog"):
                    part.has_dialog = True
                case seen.Remark(kind="tab_closed"):
                    part.has_closed = True
        return part


@dataclass
class Page:
    title: str
    url: str
    origin: str
    lines: list[Line]
    dialog: Line | None = None
    options: dict[str, list[Line]] = field(default_factory=dict)  # of each select, by its ref
    was_changing: bool = False  # while it was read, or just before

    @cached_property
    def _places(self) -> dict[str, int]:
        return {line.ref: place for place, line in enumerate(self.lines) if line.ref}

    @cached_property
    def _namesakes(self) -> Counter[tuple[str, str]]:
        return Counter((line.role, line.name) for line in self.lines)

    @cached_property
    def fingerprint(self) -> int:
        return hash((self.url, self.dialog, frozenset(line.looks for line in self.lines)))

    def line(self, ref: str) -> Line | None:
        return self.lines[self._places[ref]] if ref in self._places else None

    def has_namesakes(self, line: Line) -> bool:
        return self._namesakes[line.role, line.name] > 1

    def anchor(self, line: Line) -> Line | None:
        """For one of several "Open" buttons: the nearest line before it that is one of a kind."""
        if not self.has_namesakes(line):
            return None
        place = self._places[line.ref]
        before = self.lines[max(0, place - ANCHOR_LINES_MAX) : place]
        return next((other for other in reversed(before) if not self.has_namesakes(other)), None)

    def surroundings(self, line: Line) -> list[Line]:
        """The line among those that give it its meaning."""
        place = self._places[line.ref]
        near = self.lines[max(0, place - NEIGHBOURS_BEFORE) : place + 2]
        anchor = self.anchor(line)
        return [anchor, *near] if anchor and anchor not in near else near

    def describe(self, line: Line) -> str:
        anchor = self.anchor(line)
        return f"{line.label} after {anchor.label}" if anchor else line.label

    def shows(self, wanted: str) -> bool:
        """What fields hold or offer does not count: typing the text is not reaching it."""
        lines = [self.dialog] if self.dialog else self.lines
        return _evened(wanted) in _evened(" ".join(line.name for line in lines if line.role != "options"))


def _evened(text: str) -> str:
    """A sentence with a link in it is several lines, so the spaces around punctuation are not known."""
    return re.sub(r" ?([^\w ]) ?", r"\1", " ".join(text.split()))
