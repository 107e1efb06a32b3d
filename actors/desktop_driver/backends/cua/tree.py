"""A window as Cua reads it, as nodes. Controls come from its structured list; plain text is only in its Markdown."""

import re
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

from ....runtime.rendering import shortened
from ...common.backend import VALUE_CHARS_MAX, Node
from ...common.roles import BY_NAME, PASSIVE, TOGGLES, plain_name, plain_tooltip, shown_role

Element = dict[str, Any]

CUAS_VALUE_CHARS_MAX = 4096  # it cuts longer texts without saying so

_ROW_START = re.compile(r'\n *- (?=\[\d+\] |[\w ]+ = "|AX\w+)')
_INDEXED = re.compile(r"\[(\d+)\] ")
_PLAIN = re.compile(r'([\w ]+?) (?:= )?"(.*)"(.*)', re.DOTALL)
_CUAS_REMARK = re.compile(r"(^|; )(unlabelled |off-screen: |closed menu).*", re.DOTALL)


def is_cut(value: str) -> bool:
    return len(value) >= CUAS_VALUE_CHARS_MAX


def hide_masked(state: dict[str, Any], directly_read: Sequence[Node]) -> None:
    """Cua reports the text of GTK 4's masked fields. Only text that the direct backend would show is kept."""
    plain = {node.value for node in directly_read}
    for element in state.get("elements", ()):
        is_one_line = element["role"] == "text box" and "activate" in element.get("actions", ())
        if is_one_line and element.get("value") and element["value"] not in plain:
            element["role"] = "password text"


def nodes_of(state: dict[str, Any]) -> tuple[list[Node], dict[Hashable, Element]]:
    """The nodes, and Cua's element for each key.

    Cua has no lasting ids. A key is a role, a name, a position among those with that name, and their count, so that
    when one of several "Delete" buttons goes, no old ref can land on its neighbour.
    """
    rows = [(_role(each, bool(state.get("bounds_complete"))), _name(each), each) for each in _in_order(state)]
    rows = [row for row in rows if row[0] and (row[1].strip() or row[0] not in PASSIVE)]
    totals = Counter((role, name) for role, name, _ in rows)
    seen: Counter[tuple[str, str]] = Counter()
    nodes: list[Node] = []
    elements: dict[Hashable, Element] = {}
    for role, name, element in rows:
        if role in PASSIVE and nodes and nodes[-1].name == name and nodes[-1].role == "button":
            continue
        seen[role, name] += 1
        key = role, name, seen[role, name], totals[role, name]
        value = "" if role == "password" else str(element.get("value") or "")
        is_on = element.get("selected") or (role in TOGGLES and value == "1")
        flags = {
            "password": role == "password",
            "checked" if role in TOGGLES else "selected": is_on,
            "disabled": element.get("enabled") is False,
            f"length={len(value)}{'+' * is_cut(value)}": len(value) > VALUE_CHARS_MAX,
        }
        shown = "" if role in TOGGLES else shortened(value, VALUE_CHARS_MAX)
        states = tuple(state for state, holds in flags.items() if holds)
        handle = key if "element_token" in element and role not in PASSIVE else None
        menu_path = element.get("menu_path", ())[:-1]
        nodes.append(Node(key, shown_role(role), name, shown, states, handle, len(value), menu_path))
        elements[key] = element
    return nodes, elements


def _in_order(state: dict[str, Any]) -> Iterator[Element]:
    """A label can imitate a row of the Markdown, so that decides only the order of the controls."""
    controls = {each["element_index"]: each for each in state.get("elements", ())}
    for row in _ROW_START.split("\n" + state.get("tree_markdown", ""))[1:]:
        if indexed := _INDEXED.match(row):
            if int(indexed[1]) in controls:
                yield controls.pop(int(indexed[1]))
        elif plain := _PLAIN.match(row):
            is_password = BY_NAME.get(plain[1]) == "password"
            yield {"role": plain[1], "label": "" if is_password else plain[2], "enabled": "(disabled)" not in plain[3]}
    yield from controls.values()


def _role(element: Element, has_all_frames: bool = False) -> str:
    role = "password" if element.get("subrole") == "AXSecureTextField" else BY_NAME.get(element["role"], "")
    if "element_token" in element and not element.get("frame") and (has_all_frames or role == "cell"):
        return ""  # hidden, or scrolled out of view
    if role == "scrollbar":
        return ""  # Cua lists the idle ones too, and cannot tell them apart
    return role or ("group" if set(element.get("actions", ())) & {"click", "press", "AXPress"} else "")


def _name(element: Element) -> str:
    """Cua calls a field without a name after its text, which would give it a new ref at every edit."""
    label, value = str(element.get("label") or ""), str(element.get("value") or "")
    if _role(element) in PASSIVE:
        return label or value
    is_own_text = _role(element) in ("textbox", "password") and value.strip().startswith(label.rstrip("…").strip())
    if is_own_text or not plain_name(label):
        return plain_tooltip(_CUAS_REMARK.sub("", str(element.get("description") or "")))
    return plain_tooltip(plain_name(label))
