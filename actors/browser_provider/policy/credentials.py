"""Hides what looks like a credential, by its name or its shape, in addresses, headers, bodies and messages.

A text may be cut or malformed, so nothing is parsed. The work is linear: each repeat in a pattern is bounded, or ends
at the character that its pattern starts with, or is not looked at again.
"""

import re
from collections.abc import Iterator

from .cards import card_numbers
from .credential_names import is_count, is_credential, is_credential_in_query
from .escapes import unescaped

HIDDEN = "[hidden]"
LAYERS_MAX = 6  # of escapes within escapes
PAIR_GAP_CHARS_MAX = 300  # between the two halves of `{"name": "pin", "value": 1}`

Span = tuple[int, int]

_NAME = r"[\w.\[\]%$-]"
_SPACE = r"[\s+]{0,80}+"  # a form writes a space as +
_STRING = r'"(?P<double>(?:[^"\\\n]|\\.)*+)"?' + r"|'(?P<single>(?:[^'\\\n]|\\.)*+)'?"

_ASSIGNMENT = re.compile(
    rf"""(?:["'](?P<quoted>[\w .:\[\]$-]{{1,80}}+)["']{_SPACE}|(?<!{_NAME})(?P<bare>{_NAME}++))"""
    rf"""(?P<sign>=(?![=>])| = (?=["'])|:{_SPACE}|=>{_SPACE}(?=["']))"""
)
_STRING_OR_BRACKET = re.compile(rf"{_STRING}|[\[\]{{}}]")
_PARAMETER = re.compile(r"""(?:[^&#\s"'<>\\]|\\(?!")|'(?=\w))++""")
_LITERAL = re.compile(r"""[^\s,;&"'<>{}\[\]\\]++""")
_PROPERTY = re.compile(r"[^,{}\n]++(?=[,}])")  # as the console prints an object's strings, without quotes
_UNLIKE_A_WORD = re.compile(r"(?=\D*\d).{3}|.{16}")
_NOTHING = frozenset({"", "null", "undefined", "true", "false", "[]", "{}", "same-origin", "include", "omit"})
_COMPLAINTS = re.compile(r"""\[\s*+(?:"[^"\s]++ [^"]++",?\s*+)++\]""")  # a server's sentences about a field

_PAIR_HALF = re.compile(r"(?:^|[_.\[]|%5B)(?:(?P<label>name|key|field|type)|values?|val|content)(?:\]|%5D)?$", re.I)
_PAIR_BORDER = re.compile(r"[{}<>]")
_LABEL = re.compile(r"""["']?([\w .\[\]%$-]{1,80})""")

_TAG = re.compile(r"<(?P<slash>/?)(?P<name>[\w.:-]++)[^<>]*+(?<!/)>")
_START_OF_CONTENT = re.compile(r"[^<\s]*+")

_TEXT = r"(?P<value>(?:<!\[CDATA\[)?[^<]++)</"
_NAMED_VALUES = (
    re.compile(r'; name="(?P<name>[^"\n]{1,80})"(?:.{0,200}\n){1,4}?\r?\n(?P<value>(?s:.*?))(?=\r?\n--|\Z)'),
    re.compile(rf'\[{_SPACE}"(?P<name>[\w .-]{{1,80}}+)",{_SPACE}"?(?P<value>(?<=")(?:[^"\\]|\\.)*+|\d++)"?{_SPACE}\]'),
    re.compile(rf"<(?:\w++:)?(?:name|key)>(?P<name>[^<]{{1,80}}+)</[\w:]++>{_SPACE}<\w[^<>]*+>{_TEXT}", re.I),
    re.compile(
        rf"""<(?>[^<>]{{1,200}}?\b(?:name|key)=["'](?P<name>[^<>"']{{1,80}}+))[^<>]*+(?<!/)>"""
        rf"(?:{_SPACE}<[\w:]{{0,40}}value[^<>]*+>)?{_TEXT}",
        re.I,
    ),
)
_SHAPES = (
    re.compile(r"\b(?:Bearer|Basic|[Tt]oken) (?=[\w.~+/-]*[\d=_]|[\w.~+/-]{20})([\w.~+/=-]{8,})"),
    re.compile(r"://([^/\s@:]++:[^/\s@]*+)@"),
    re.compile(r"(eyJ(?<![\w-]eyJ)[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*)"),
)
_HEADER_ENDS = ("-auth", "-key", "-session")
_ORDINARY_HEADER = re.compile(r"^access-control-|(?:cache|surrogate|idempotency)-key$", re.I)


def without_credentials(text: str, start: int = 0, end: int | None = None) -> str:
    """Gives `text[start:end]`. What is around that part helps to recognise a credential that reaches into it."""
    end = len(text) if end is None else end
    parts, shown_from, hidden_to = [], start, -1
    for first, last in sorted(_credentials(text, LAYERS_MAX)):
        if max(first, start) < min(last, end):
            if first > hidden_to:
                parts += [text[shown_from:first], HIDDEN]
            shown_from = hidden_to = max(hidden_to, last)
    return "".join([*parts, text[shown_from:end]])


def header_value(name: str, value: str) -> str:
    is_named = is_credential(name) or name.lower().endswith(_HEADER_ENDS)
    is_ordinary = _ORDINARY_HEADER.search(name) or is_count(name, value)
    return HIDDEN if is_named and not is_ordinary else without_credentials(value)


def _credentials(text: str, layers: int) -> Iterator[Span]:
    yield from _assigned(text)
    yield from _in_elements(text)
    yield from card_numbers(text)
    for pattern in _NAMED_VALUES:
        for found in pattern.finditer(text):
            if is_credential(found["name"]) and _is_secret(found["name"], found["value"]):
                yield found.span("value")
    for pattern in _SHAPES:
        yield from (found.span(1) for found in pattern.finditer(text))
    if layers and (inner := unescaped(text)):
        for first, last in _credentials(inner.text, layers - 1):
            yield inner.original_place(first), inner.original_place(last)


def _is_secret(name: str, value: str) -> bool:
    return value not in _NOTHING and not is_count(name, value)


def _is_complaint(text: str, span: Span) -> bool:
    return bool(_COMPLAINTS.fullmatch(text, *span)) and "error" in text[max(0, span[0] - PAIR_GAP_CHARS_MAX) : span[0]]


def _assigned(text: str) -> Iterator[Span]:
    """The values in `name=value` and `name: value`, in queries, forms, JSON, attributes and scripts."""
    pair = _Pair(text)
    at = 0
    while found := _ASSIGNMENT.search(text, at):
        name, at = found["quoted"] or found["bare"], found.end()
        is_parameter = found["sign"] == "=" and text[max(0, found.start() - 1) : found.start()] in "?&#"
        if is_credential(name) or (is_parameter and is_credential_in_query(name)):
            if span := _value_after(found):
                at = span[1]
                if _is_secret(name, text[span[0] : at]) and not _is_complaint(text, span):
                    yield span
        elif (half := _PAIR_HALF.search(name[-20:])) and (span := pair.add(found, is_label=bool(half["label"]))):
            at = max(at, span[1])
            yield span


class _Pair:
    """A name and a value that are given as two fields, in either order."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._end = 0
        self._label = ""
        self._value: re.Match[str] | None = None

    def add(self, field: re.Match[str], is_label: bool) -> Span | None:
        """Gives the value, if this field completes a pair that holds a credential."""
        start = field.start()
        if start - self._end > PAIR_GAP_CHARS_MAX or _PAIR_BORDER.search(self._text, self._end, start):
            self._label, self._value = "", None
        self._end = field.end()
        if not is_label:
            self._value = field
        elif not is_credential(self._label) and (label := _LABEL.match(self._text, self._end)):
            self._label = label[1].strip()
        if not (self._label and self._value):
            return None
        name, value, self._label, self._value = self._label, self._value, "", None
        span = _value_after(value) if is_credential(name) else None
        return span if span and _is_secret(name, self._text[span[0] : span[1]]) else None


def _value_after(assignment: re.Match[str]) -> Span | None:
    text, at, sign = assignment.string, assignment.end(), assignment["sign"]
    opening = _STRING_OR_BRACKET.match(text, at)
    if opening and opening.lastgroup:
        return opening.span(opening.lastgroup)
    if sign == "=" and not text.startswith(("{", '["'), at):
        found = _PARAMETER.match(text, at)
    elif opening:
        return (at, _end_of_brackets(text, at)) if opening[0] in "[{" else None
    elif assignment["quoted"]:
        found = _LITERAL.match(text, at)
    else:
        is_in_object = text[max(0, assignment.start() - 2) : assignment.start()].rstrip().endswith(("{", ","))
        found = _PROPERTY.match(text, at) if is_in_object else None
        if not found and sign != ":" and (word := _LITERAL.match(text, at)):  # in a sentence
            found = word if _UNLIKE_A_WORD.match(word[0]) else None
    return found.span() if found else None


def _end_of_brackets(text: str, start: int) -> int:
    depth = 0
    for found in _STRING_OR_BRACKET.finditer(text, start):
        depth += {"[": 1, "{": 1, "]": -1, "}": -1}.get(found[0], 0)
        if not depth:
            return found.end()
    return len(text)


def _in_elements(text: str) -> Iterator[Span]:
    starts: dict[str, int] = {}  # of the content of the open elements that hold a credential
    for tag in _TAG.finditer(text):
        name = tag["name"]
        if not tag["slash"]:
            if is_credential(name.rpartition(":")[2]):
                starts.setdefault(name, tag.end())
        elif (start := starts.pop(name, None)) and _is_secret(name, text[start : min(tag.start(), start + 80)]):
            yield start, tag.start()
    for start in starts.values():  # the text was cut, or this only looks like a tag
        if found := _START_OF_CONTENT.match(text, start):
            yield found.span()
