"""The menus of a macOS application. The Apple menu and Services are among them, but are not its own."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from .....protocol.errors import Refusal
from ...common.backend import Node
from ...common.menus import plain

Path = tuple[str, ...]

_APPLE = ("apple", "\uf8ff")  # its title in every language, and its logo
_SERVICES = (
    "services",
    "dienste",
    "servicios",
    "servizi",
    "serviços",
    "voorzieningen",
    "службы",
    "服务",
    "服務",
    "サービス",
    "서비스",
)
_ROW = re.compile(r'( *)- (?:\[\d+\] )?(AX\w+)(?: "([^"]*)")?')


def is_system_menu(path: Sequence[str]) -> bool:
    names = [plain(label) for label in path[:2]]
    return any(name in _APPLE for name in names[:1]) or any(name in _SERVICES for name in names[1:])


def check_path(path: Sequence[str]) -> None:
    if is_system_menu(path):
        raise Refusal(
            "GRANT_DENIED",
            "The Apple menu and Services act outside this application, so no grant opens them. Ask the person.",
        )


def _extend(around: Path, role: str, label: str) -> Path:
    """A context menu has an empty name in the place of the menu bar's item."""
    return (label,) if role == "AXMenuBarItem" else (*(around or ("",)), label) if role == "AXMenuItem" else around


def remove_system_menus(state: dict[str, Any]) -> None:
    """Leave out those menus, with the recent files that they name, and give each other element its `menu_path`."""
    paths: dict[int | None, Path] = {}
    for element in sorted(state.get("elements", ()), key=lambda each: each["element_index"]):
        around = paths.get(element.get("parent_index"), ())
        path = _extend(around, element["role"], str(element.get("label") or ""))
        paths[element["element_index"]] = element["menu_path"] = path
    state["elements"] = [each for each in state.get("elements", ()) if not is_system_menu(each["menu_path"])]
    # Disabled items are only in the Markdown.
    kept = []
    above: list[tuple[int, Path]] = [(-1, ())]
    for line in state.get("tree_markdown", "").split("\n"):
        if row := _ROW.match(line):
            above = [each for each in above if each[0] < len(row[1])]
            above.append((len(row[1]), _extend(above[-1][1], row[2], row[3] or "")))
        if not is_system_menu(above[-1][1]):
            kept.append(line)
    state["tree_markdown"] = "\n".join(kept)


def items_at(paths: Iterable[Path], wanted: Sequence[str]) -> list[Node] | None:
    """The items of a submenu. None where the path is not known to be one."""
    check_path(wanted)
    names = [plain(label) for label in wanted]
    found = {path: [plain(label) for label in path] for path in paths}
    items = [Node(path, "menuitem", path[-1]) for path, own in found.items() if own[:-1] == names]
    return items if items or (len(names) == 1 and names in found.values()) else None
