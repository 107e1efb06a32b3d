"""Matching a menu's or a list's labels as people write them."""

import json
from collections.abc import Sequence

from ...protocol.errors import Refusal

LISTED_MAX = 60


class NoSuchLabel(Refusal):
    pass


def plain(label: str) -> str:
    """Without its mnemonic mark, shortcut, trailing dots or letter case."""
    return label.partition("\t")[0].replace("_", "").replace("&", "").strip().rstrip(".… ").casefold()


def is_paste(label: str) -> bool:
    return plain(label).startswith("paste")


def pick(wanted: str, labels: Sequence[str], what: str) -> int:
    for matches in ([label.strip() == wanted for label in labels], [plain(label) == plain(wanted) for label in labels]):
        if matches.count(True) == 1:
            return matches.index(True)
    problem = "Several are called" if any(matches) else f"There is no {what}"
    listed = json.dumps([label.strip() for label in labels[:LISTED_MAX]], ensure_ascii=False)
    more = f" and {len(labels) - LISTED_MAX} more" * (len(labels) > LISTED_MAX)
    raise NoSuchLabel(
        "INVALID_ARGUMENT", f"{problem} {json.dumps(wanted, ensure_ascii=False)}. There are: {listed}{more}"
    )
