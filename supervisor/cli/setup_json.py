"""Edits one member of a JSON text, with or without comments, and leaves every other character alone."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

_STRING = r'"(?:[^"\\\n]++|\\.)*+"'
_COMMENT = re.compile(rf"{_STRING}|(//[^\r\n]*|/\*[\s\S]*?\*/)")
_LAST_COMMA = re.compile(rf"{_STRING}|(,)(?=\s*[\]}}])")
_NEXT_TOKEN = re.compile(r"[^\s:,]")
_INDENT = re.compile(r'^([ \t]+)"', re.MULTILINE)
_decode_at = json.JSONDecoder().raw_decode


@dataclass
class _Member:
    key: str
    start: int
    value_start: int
    end: int


@dataclass
class Json:
    has_comments: bool  # and trailing commas

    def read(self, text: str) -> Any:
        plain = self._plain(text)
        try:
            return json.loads(plain) if plain.strip() else {}
        except json.JSONDecodeError as error:
            raise ValueError(f"it is not valid JSON (line {error.lineno}, column {error.colno}: {error.msg})") from None

    def put(self, text: str, keys: Sequence[str], value: Any) -> str:
        if not self._plain(text).strip():
            text = f"{text.rstrip()}\n{{}}\n".lstrip()
        plain = self._plain(text)
        opening = plain.index("{")
        for depth, key in enumerate(keys, 1):
            members, closing = _members(plain, opening)
            found = _named(members, key)
            if found is None:
                for inner in reversed(keys[depth:]):
                    value = {inner: value}
                return _append(text, plain, members, closing, {key: value}, depth)
            opening, end = found.value_start, found.end
        return text[:opening] + json.dumps(value, ensure_ascii=False) + text[end:]

    def delete(self, text: str, keys: Sequence[str]) -> str:
        plain = self._plain(text)
        inner = plain.index("{")
        for key in keys:
            opening = inner
            members, closing = _members(plain, opening)
            found = _named(members, key)
            if found is None:
                return text
            inner = found.value_start
        assert found
        commas = _blank(_COMMENT, text)
        start = len(text[: found.start].rstrip())
        if not commas[start - 1].strip() and not text[found.end :].lstrip(", \t").startswith("\n"):
            start = found.start  # this line break ends a comment
        cuts = [(start, found.end)]
        if (comma := commas.find(",", found.end, _token(plain, found.end))) >= 0:
            cuts.append((comma, comma + 1))
        elif len(members) > 1:
            comma = commas.index(",", members[-2].end)
            cuts.append((comma, comma + 1))
        elif not (text[opening + 1 : start] + text[found.end : closing]).strip():
            cuts = [(opening + 1, closing)]
        for start, end in sorted(cuts, reverse=True):
            text = text[:start] + text[end:]
        return self.delete(text, keys)  # the key may be there twice

    def _plain(self, text: str) -> str:
        """Standard JSON in which everything is where it is in `text`."""
        return _blank(_LAST_COMMA, _blank(_COMMENT, text)) if self.has_comments else text


def _blank(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(lambda found: re.sub(r"[^\n]", " ", found[0]) if found[1] else found[0], text)


def _token(plain: str, position: int) -> int:
    found = _NEXT_TOKEN.search(plain, position)
    assert found
    return found.start()


def _members(plain: str, opening: int) -> tuple[list[_Member], int]:
    """The members of the object that opens there, and where it closes."""
    members = []
    position = _token(plain, opening + 1)
    while plain[position] != "}":
        key, key_end = _decode_at(plain, position)
        value_start = _token(plain, key_end)
        members.append(_Member(key, position, value_start, _decode_at(plain, value_start)[1]))
        position = _token(plain, members[-1].end)
    return members, position


def _named(members: list[_Member], key: str) -> _Member | None:
    """Of two with one name, the last counts."""
    return next((member for member in reversed(members) if member.key == key), None)


def _append(text: str, plain: str, members: list[_Member], closing: int, addition: dict[str, Any], depth: int) -> str:
    """Add a last member, after any comments, in the text's own indentation and comma style."""
    unit = found[1] if (found := _INDENT.search(plain)) else "  "
    margin = "\n" + unit * (depth - 1)
    member = json.dumps(addition, indent=unit, ensure_ascii=False)[1:-2].replace("\n", margin)
    end = len(text[:closing].rstrip())
    head, tail = text[:end], text[end:]
    if not members:
        tail = tail if "\n" in text[end:closing] else margin + text[closing:]
    elif "," in _blank(_COMMENT, text[members[-1].end : closing]):
        member += ","
    else:
        head = f"{head[: members[-1].end]},{head[members[-1].end :]}"
    return head + member + tail
