"""A page as the loop knows it, parsed from the replies of the ordinary tools."""

import json
import re
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from ....protocol.urls import origin_of
from .privacy import HIDDEN, Privacy
from .task import failure

ANCHOR_LINES_MAX = 20  # how far back the line that tells look-alikes apart may stand
NEIGHBOURS_BEFORE = 3

TOGGLES = frozenset({"checkbox", "switch", "radio"})
TEXT_FIELDS = frozenset({"textbox", "searchbox", "spinbutton", "combobox", "slider"})
CLICKABLE = TOGGLES | {"button", "link", "clickable", "combobox", "option", "tab", "treeitem", "row", "gridcell"}
CLICKABLE |= {"menuitem", "menuitemcheckbox", "menuitemradio", "heading"}

_STRING = r'"[^"\\]*(?:\\.[^"\\]*)*"'
_LINE = re.compile(rf"([a-z]+) ({_STRING})(?: \[ref=(\w+)\])?(?: = ({_STRING}))?((?: \S+)*)")
_HEADER = re.compile(r"tab (\d+) · (.*) · (\S*)")
_DIALOG = re.compile(rf"\b(?:alert|confirm|prompt|beforeunload) {_STRING}")
_CURSOR = re.compile(r'… more .*cursor="(\w+)"')
_FROM = re.compile(r"! from (\S+):")
_POPUP = re.compile(r"! tab (\d+) opened at ")


class Line(NamedTuple):
    role: str
    name: str
    ref: str
    value: str
    states: tuple[str, ...]
    origin: str
    text: str  # the whole line with private values hidden: the only part that is ever sent

    @property
    def label(self) -> str:
        """Role and name, without the value, so it may be stored too."""
        found = _LINE.match(self.text)
        return f"{self.role} {found[2]}" if found else self.role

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


def _unquoted(literal: str) -> str:
    return str(json.loads(literal)) if "\\" in literal else literal[1:-1]


def _parse_line(raw: str, origin: str, privacy: Privacy) -> Line | None:
    if not (found := _LINE.fullmatch(raw)):
        return None
    role, name, ref, value, states = found.groups("")
    if value and ref in privacy.fields:
        raw = f'{role} {name} [ref={ref}] = "{HIDDEN}"{states}'
    return Line(role, _unquoted(name), ref, _unquoted(value), tuple(states.split()), origin, privacy.mask(raw))


def dialog_in(message: str, origin: str, privacy: Privacy) -> Line | None:
    """The dialog that a DIALOG_OPEN error names."""
    found = _DIALOG.search(message)
    return _parse_line(found[0], origin, privacy) if found else None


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
    def parse(cls, reply: str, privacy: Privacy) -> "Part":
        part = cls()
        origin = ""
        for raw in reply.split("\n"):
            if not part.tab:
                if header := _HEADER.fullmatch(raw):
                    part.tab, part.title, part.url = int(header[1]), header[2], header[3]
                    origin = part.origin = str(origin_of(part.url) or "")
            elif line := _parse_line(raw, origin, privacy):
                part.lines.append(line)
            elif found := _FROM.fullmatch(raw):
                origin = found[1]
            elif found := _CURSOR.match(raw):
                part.cursor = found[1]
            elif found := _POPUP.match(raw):
                part.popup = int(found[1])
            else:
                part.has_changes |= raw.startswith(("+ ", "~ ", "- ", "! since the last call"))
                part.has_dialog |= raw.startswith("! this dialog blocks")
                part.has_closed |= raw.startswith("! this tab has closed")
        if not part.tab:
            raise failure("OBSERVATION", "The browser's reply names no tab.")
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
