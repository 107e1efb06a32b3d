"""The one place where observations become text, for pages and windows alike."""

import re
from collections.abc import Iterable
from json.encoder import encode_basestring
from typing import assert_never

from ...protocol import observations as seen
from ...protocol.errors import Refusal
from ...protocol.observations import Item, Line, Observation, TabHeader

_SIGNS = {"added": "+", "changed": "~", "removed": "-"}
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029]")  # some readers start a new line at those that JSON leaves


def one_line(text: str) -> str:
    return text if text.isprintable() else _CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def shortened(text: str, chars: int) -> str:
    return text if len(text) <= chars else f"{text[:chars]}…"


def quoted(text: str, chars: int | None = 1000) -> str:
    """Text from a page or an application, which then cannot pose as a line of ours."""
    return one_line(encode_basestring(text if chars is None else shortened(text, chars)))


def ref_mark(ref: str) -> str:
    return f"[ref={ref}]"


def render(item: Item) -> str:
    match item:
        case Line():
            text = f"{item.role} {one_line(encode_basestring(item.name))}"
            if item.ref:
                text += f" {ref_mark(item.ref)}"
            if item.value:
                text += f" = {quoted(item.value, None)}"
            return " ".join((text, *item.states)) if item.states else text
        case seen.Change():
            return f"{_SIGNS[item.kind]} {render(item.line)}"
        case seen.UnreadHeading():
            return f"… {item.side}: {render(item.line)}"
        case seen.FrameOrigin():
            return f"! from {item.origin}:"
        case seen.Remark():
            return f"! {item.text}"
        case seen.Omission():
            return f"… {item.text}" + (item.cursor and f' cursor="{item.cursor}"')
        case seen.Text():
            return item.text
        case TabHeader():
            place = "[needs approval] · (hidden)" if item.is_hidden else f"{_tab_title(item.title)} · {item.url}"
            return f"tab {item.id} · {'[shared] ' * item.is_shared}{place}"
        case seen.WindowHeader():
            return " ".join((f"window {item.id} · {item.application} · {quoted(item.title, None)}", *item.states))
        case _:
            assert_never(item)


def _tab_title(title: str) -> str:
    """It is not quoted, so it must not hold our own marks."""
    return re.sub(r"\[(shared|needs approval)]", r"(\1)", one_line(title)).replace("[ref=", "[ref ") or "untitled"


def size_of(items: Iterable[Item]) -> int:
    """The bytes that they take in a reply."""
    return sum(len(render(item).encode(errors="replace")) + 1 for item in items)


def reply_text(observation: Observation) -> str:
    lines = [observation.preface, render(observation.header) if observation.header else ""]
    if observation.earlier:
        lines += ["! since the last call:", *map(render, observation.earlier), "! now:" * bool(observation.items)]
    return "\n".join(filter(None, [*lines, *map(render, observation.items)]))


def error_text(refusal: Refusal) -> str:
    return "\n".join([refusal.message, *map(render, refusal.observation.items if refusal.observation else ())])
