"""The grants. To add one, put its name in `Grant` and its row in `GRANTS`; its setting follows from those."""

from typing import Any, Literal, NamedTuple, get_args

import msgspec

GrantSetting = Literal["allow", "ask", "deny"]
Span = Literal["once", "session", "always"]
Grant = Literal[
    "browse",
    "site",
    "script",
    "cookies",
    "request",
    "bad_certificate",
    "decide",
    "commit",
    "upload",
    "download",
    "keep_login",
    "app",
    "foreground",
    "launch",
    "clipboard",
]


class Rules(NamedTuple):
    description: str  # completes "The agent wants to …"
    default: GrantSetting | None = "ask"  # None: it has no setting, and always asks
    family: str = ""  # one answer can give any others of the same family, for the same scope
    span: Span = "once"  # of an answer that names none; "session" for what every step needs


GRANTS: dict[Grant, Rules] = {
    "browse": Rules("browse {scope}", default="allow", span="session"),
    "site": Rules("use {scope} as you", span="session"),
    "script": Rules("run JavaScript on {scope}", family="web"),
    "cookies": Rules("read the cookies of {scope}", family="web"),
    "request": Rules("send requests with the cookies of {scope}, and read its requests and responses", family="web"),
    "bad_certificate": Rules("open {scope} despite its bad certificate", family="web"),
    "decide": Rules("send the page text of {scope} to the decision model", span="session"),
    "commit": Rules("take a step that may pay, send or delete on {scope}", default=None),
    "upload": Rules("upload to {scope}"),
    "download": Rules("save a download from {scope}"),
    "keep_login": Rules("use the kept login {scope}", span="session"),
    "app": Rules("see and control {scope}", family="desktop", span="session"),
    "foreground": Rules("use your mouse and keyboard in {scope}", family="desktop"),
    "launch": Rules("start {scope}", family="desktop"),
    "clipboard": Rules("use the clipboard with {scope}", family="desktop"),
}

SESSION_BY_DEFAULT = frozenset(grant for grant, rules in GRANTS.items() if rules.span == "session")

# An approval of these covers one transfer and never lasts.
TRANSFERS: frozenset[Grant] = frozenset({"upload", "download"})

_FIELDS = [(grant, GrantSetting, GRANTS[grant].default) for grant in get_args(Grant) if GRANTS[grant].default]
_Fields: Any = msgspec.defstruct("_Fields", _FIELDS, frozen=True, forbid_unknown_fields=True)


class Policies(_Fields):  # type: ignore[misc]
    """The `[grants]` table of the settings, with a field for each grant."""

    def of(self, grant: Grant) -> GrantSetting:
        return getattr(self, grant, "ask")


def describe(grant: Grant, scope: str) -> str:
    return GRANTS[grant].description.format(scope=scope)


def relatives(grant: Grant, scope: str) -> tuple[Grant, ...]:
    family = GRANTS[grant].family
    if not family or (grant == "clipboard" and "://" in scope):  # a page's; the rest of its family is for applications
        return ()
    return tuple(other for other, rules in GRANTS.items() if rules.family == family and other != grant)
