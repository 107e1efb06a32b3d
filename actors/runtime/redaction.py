"""The one step that keeps secrets and typed passwords out of replies, errors, logs and the journal."""

import base64
import html
import json
import re
from collections.abc import Iterator
from typing import TypeVar
from urllib.parse import quote, quote_plus

from msgspec.structs import replace

from ...protocol import observations as seen
from ...protocol.observations import Item, Line, Observation

PASSWORD = "••••••"
VALUES_MAX = 200  # past this the oldest typed password is forgotten; a secret never is
VALUE_CHARS_MAX = 4096
TINY_CHARS = 4  # a shorter value is hidden only where it is a whole quoted text or a query's value
WEAK_CHARS = 12  # a shorter word or number, or anything under half of this, is hidden only where it stands alone
EDGE_CHARS_MIN = 4  # of a value that was cut
SPLIT_LINE_CHARS = 700  # only a line this long can have been split without a mark

_SPACE = r"(?:\s|\+|%(?:25)?(?:20|0[9ad])|\\{1,2}[nrt]|&nbsp;)+"
_ALONE = r"(?:(?<![^\W_])|(?<=%[0-9A-F]{2})|(?<=\\[nt]))"
# Reins's own words and numbers: a role before its name, a tab's number, a ref, a state; and hosts and paths.
_NOT_OURS = r"(?<!type=)(?<!\[ref=)(?<!length=)(?<!max=)(?<!^tab )(?<!browser_)(?<!secret:)(?<![/.])"
_ROLE = r'(?:(?<=^)|(?<=^[-+~] ))[a-z]+ "'

ItemT = TypeVar("ItemT", bound=Item)


def _spellings(char: str) -> str:
    """One character as JSON, Markdown, a URL or HTML may write it."""
    if char.isascii() and char.isalnum():
        return char
    if char == "\\":  # it stands for a whole run, which could otherwise be matched in exponentially many ways
        return r"(?:\\|(?i:%(?:25)?5c)|&#92;){1,256}"
    encoded = "".join(f"%(?:25)?{byte:02x}" for byte in char.encode(errors="replace"))
    escaped = json.dumps(char)[1:-1]
    forms = [rf"\\{{0,3}}{re.escape(char)}", rf"(?i:{encoded}|\\{{1,2}}u{ord(char):04x}|&#x0*{ord(char):x};)"]
    forms += [
        f"&#0*{ord(char)};",
        re.escape(html.escape(char)),
        re.escape(escaped),
        re.escape(json.dumps(escaped)[1:-1]),
    ]
    return f"(?:{'|'.join(dict.fromkeys(forms))})"


def _in_base64(value: str) -> Iterator[str]:
    """The characters that depend on the value alone, for each place that it can start at."""
    content = value.encode(errors="replace")
    for shift in range(3):
        whole = base64.b64encode(bytes(shift) + content).decode()
        part = whole[(shift * 8 + 5) // 6 : (shift + len(content)) * 8 // 6]
        yield "".join({"+": "(?:[+-]|%2B)", "/": "(?:[/_]|%2F)"}.get(char, char) for char in part)


class _Value:
    def __init__(self, value: str, label: str) -> None:
        self.label = label
        self.length = len(value)
        self.cut_forms: set[str] = set()
        self.tails: set[str] = set()  # what followed a split, which a later reply may begin with
        spelled = _SPACE.join("".join(map(_spellings, re.sub(r"\\+", r"\\", word))) for word in value.split())
        if len(value) < TINY_CHARS:
            in_query = rf'(?<==)(?<!level=)(?<!min=){_NOT_OURS}{spelled}(?=&|"|$)'
            self.in_message = re.compile(rf'(?<= "){spelled}(?=")|{in_query}', re.M)
            self.in_page_text = re.compile(rf"\A{spelled}\Z|{in_query}")
        elif len(value) < WEAK_CHARS / 2 or (len(value) < WEAK_CHARS and (value.isalpha() or value.isdigit())):
            alone = rf"{_ALONE}{spelled}(?![^\W_]|\.\w)"
            self.in_message = re.compile(rf"(?={spelled}){_NOT_OURS}(?!{_ROLE}){alone}", re.M)
            self.in_page_text = re.compile(rf"(?={spelled})(?<![/.]){alone}")
        else:
            self.in_message = self.in_page_text = re.compile("|".join([spelled, *_in_base64(value)]), re.IGNORECASE)
            plain = {
                value,
                " ".join(value.split()),
                quote(value, "", errors="replace"),
                quote_plus(value, errors="replace"),
            }
            self.cut_forms = plain | {json.dumps(form, ensure_ascii=False)[1:-1] for form in plain}

    def hide(self, text: str, is_page_text: bool) -> str:
        text = (self.in_page_text if is_page_text else self.in_message).sub(lambda _: self.label, text)
        if not self.cut_forms:
            return text
        if is_page_text:
            return self._hide_at_cuts(text, closing="")
        return "\n".join(self._hide_at_cuts(line, closing='"') for line in text.split("\n"))

    def _hide_at_cuts(self, line: str, closing: str) -> str:
        for tail in sorted(self.tails, key=len, reverse=True):
            line = re.sub(rf'^((?:[-+~] )?text ")?{re.escape(tail)}', lambda found: (found[1] or "") + self.label, line)
        if "…" not in line and len(line) < SPLIT_LINE_CHARS:
            return line
        *parts, last = line.split("…")
        parts = [self._without_head(part) for part in parts]
        if len(last) >= SPLIT_LINE_CHARS:
            body = last.removesuffix(closing)
            # Even a head too short to hide gives the rest away as the start of the next line.
            tails = {form[size:].lstrip() for form, size in self._heads(body, 1)}
            self.tails |= {tail for tail in tails if len(tail) >= EDGE_CHARS_MIN}
            last = self._without_head(body) + last[len(body) :]
        first, *rest = [*parts, last]
        return "…".join([first, *map(self._without_tail, rest)])

    def _heads(self, text: str, size_min: int) -> Iterator[tuple[str, int]]:
        """Each form of the value that the text ends with the start of, and the size of that start."""
        for form in self.cut_forms:
            at = max(0, len(text) - len(form)) - 1
            while (at := text.find(form[:size_min], at + 1)) >= 0:
                if form.startswith(text[at:]):
                    yield form, len(text) - at

    def _without_head(self, text: str) -> str:
        size = max((size for _, size in self._heads(text, EDGE_CHARS_MIN)), default=0)
        return text[:-size] + self.label if size else text

    def _without_tail(self, text: str) -> str:
        for form in self.cut_forms:
            at = text.rfind(form[-EDGE_CHARS_MIN:], 0, len(form))
            if at >= 0 and form.endswith(text[: at + EDGE_CHARS_MIN]):
                return self.label + text[at + EDGE_CHARS_MIN :]
        return text


class Redactor:
    def __init__(self) -> None:
        self._values: dict[str, _Value] = {}
        self._longest_first: list[_Value] = []

    def add(self, value: str, label: str) -> None:
        value = value.strip()[:VALUE_CHARS_MAX]
        if value and (value not in self._values or label != PASSWORD):
            self._values[value] = _Value(value, label)
        typed = [known for known, hidden in self._values.items() if hidden.label == PASSWORD]
        if len(typed) > VALUES_MAX:
            del self._values[typed[0]]
        self._longest_first = sorted(self._values.values(), key=lambda value: -value.length)

    def apply(self, text: str, *, is_page_text: bool = False) -> str:
        """The result is also well-formed: pages can hold lone surrogates. Page text has no words of ours to spare."""
        for value in self._longest_first:
            text = text and value.hide(text, is_page_text)
        return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")

    def apply_to_observation(self, observation: Observation) -> Observation:
        return replace(
            observation,
            header=observation.header and self._apply_to_item(observation.header),
            earlier=list(map(self._apply_to_item, observation.earlier)),
            items=list(map(self._apply_to_item, observation.items)),
            target=observation.target and self._apply_to_item(observation.target),
            place=self.apply(observation.place),
        )

    def _apply_to_item(self, item: ItemT) -> ItemT:
        fields: dict[str, object]
        match item:
            case Line():
                if not self._values and item.name.isascii() and item.value.isascii():
                    return item
                fields = {
                    "name": self.apply(item.name, is_page_text=True),
                    "value": self.apply(item.value, is_page_text=True),
                    "states": tuple(self.apply(state) if "=" in state else state for state in item.states),
                }
            case seen.Change() | seen.UnreadHeading():
                fields = {"line": self._apply_to_item(item.line)}
            case seen.FrameOrigin():
                fields = {"origin": self.apply(item.origin)}
            case seen.TabHeader():
                fields = {"title": self.apply(item.title, is_page_text=True), "url": self.apply(item.url)}
            case seen.WindowHeader():
                fields = {"title": self.apply(item.title, is_page_text=True)}
            case _:
                fields = {"text": self.apply(item.text)}
        return replace(item, **fields)


# One per process, because an actor serves one session and its log has no other way in.
redactor = Redactor()
