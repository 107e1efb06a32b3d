"""What a worker tells of a page or a window, as data. The front renders it as text, and nothing parses that text."""

from typing import Literal

from msgspec import Struct

ChangeKind = Literal["added", "changed", "removed"]

# For the remarks that code acts on. The others have no kind.
RemarkKind = Literal[
    "",
    "blocked",
    "chooser",
    "copied",
    "dialog",
    "evicted",
    "frame",
    "no_change",
    "not_submitted",
    "not_typed",
    "pending",
    "tab_closed",
    "tab_kept",
    "tab_opened",
]


class _Item(Struct, frozen=True, tag=True, array_like=True):
    pass


class Line(_Item, frozen=True):
    """One element, or one run of text. `name` and `value` are the page's own text."""

    role: str
    name: str
    ref: str = ""
    value: str = ""
    states: tuple[str, ...] = ()


class Change(_Item, frozen=True):
    kind: ChangeKind
    line: Line


class UnreadHeading(_Item, frozen=True):
    side: Literal["above", "below"]
    line: Line


class FrameOrigin(_Item, frozen=True):
    """The lines from here on are this origin's."""

    origin: str


class Remark(_Item, frozen=True):
    text: str
    kind: RemarkKind = ""
    tab: int = 0  # the other tab that it is about


class Omission(_Item, frozen=True):
    """What was left out, and how to get it."""

    text: str
    cursor: str = ""


class Text(_Item, frozen=True):
    """Shown as it is: Markdown, a log entry, a sentence. Whoever makes it has quoted the page's part of it."""

    text: str


class TabHeader(_Item, frozen=True):
    id: int
    title: str = ""
    url: str = ""
    is_shared: bool = False
    is_hidden: bool = False  # its site needs approval, so it has no title or URL here


class WindowHeader(_Item, frozen=True):
    id: int
    application: str
    title: str
    states: tuple[str, ...] = ()


Item = Line | Change | UnreadHeading | FrameOrigin | Remark | Omission | Text | TabHeader | WindowHeader


def omitted(count: int, what: str) -> list[Item]:
    return [Omission(f"{count} {what}")] if count > 0 else []


class Observation(Struct, omit_defaults=True):
    """The answer to one call."""

    items: list[Item] = []
    header: TabHeader | WindowHeader | None = None
    earlier: list[Item] = []  # what changed between the last call and this one
    target: Line | None = None  # what the call acted on, or the dialog that stopped it; not rendered
    preface: str = ""  # from the supervisor: what a crash has cost
    image: bytes | None = None
    image_type: str = "image/jpeg"
    place: str = ""  # for the journal: a URL without its query, or an application's name
    document: int = 0  # which of its tab's documents it is about, from 1
    is_snapshot: bool = False  # it shows that document afresh

    def remark(self, kind: RemarkKind) -> Remark | None:
        return next((item for item in self.items if isinstance(item, Remark) and item.kind == kind), None)
