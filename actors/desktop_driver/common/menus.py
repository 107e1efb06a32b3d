"""Matching a menu's or a list's labels as people write them."""

import re
from collections.abc import Sequence

from ....protocol.errors import Refusal
from ...runtime.rendering import quoted
from .backend import Node

LISTED_MAX = 60
# Paste in the commonest languages, and the commands that read the clipboard under another name.
_PASTE = re.compile(
    r"\b(paste|einsetzen|einfügen|coller|pegar|incolla|colar|plak(ken)?|вставить)\b|粘贴|貼上|貼り付け|ペースト|붙여넣기"
    r"|\b(from|show) clipboard|^move (\d+ )?items? here"
)


class NoSuchLabel(Refusal):
    pass


def plain(label: str) -> str:
    """Without its mnemonic mark, shortcut, trailing dots or letter case."""
    return label.partition("\t")[0].replace("_", "").replace("&", "").strip().rstrip(".… ").casefold()


def is_paste(label: str) -> bool:
    return plain(label).startswith("paste") or bool(_PASTE.search(plain(label)))


def pastes(control: Node) -> bool:
    """An item of Paste Special need not say so itself."""
    return any(map(is_paste, (*control.menu_path, control.name)))


def pick(wanted: str, labels: Sequence[str], what: str) -> int:
    for matches in ([label.strip() == wanted for label in labels], [plain(label) == plain(wanted) for label in labels]):
        if matches.count(True) == 1:
            return matches.index(True)
    problem = "Several are called" if any(matches) else f"There is no {what}"
    listed = ", ".join(quoted(label.strip(), None) for label in labels[:LISTED_MAX])
    more = f" and {len(labels) - LISTED_MAX} more" * (len(labels) > LISTED_MAX)
    raise NoSuchLabel("INVALID_ARGUMENT", f"{problem} {quoted(wanted, None)}. There are: [{listed}]{more}")
