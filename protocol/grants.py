"""The grants, their defaults, and what one answer can cover."""

from typing import Literal

from msgspec import Struct

Policy = Literal["allow", "ask", "deny"]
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


class Policies(Struct, frozen=True, forbid_unknown_fields=True):
    """The `[grants]` table of the settings."""

    browse: Policy = "allow"
    site: Policy = "ask"
    script: Policy = "ask"
    cookies: Policy = "ask"
    request: Policy = "ask"
    bad_certificate: Policy = "ask"
    decide: Policy = "ask"
    upload: Policy = "ask"
    download: Policy = "ask"
    keep_login: Policy = "ask"
    app: Policy = "ask"
    foreground: Policy = "ask"
    launch: Policy = "ask"
    clipboard: Policy = "ask"

    def of(self, grant: Grant) -> Policy:
        policy: Policy = "ask" if grant == "commit" else getattr(self, grant)  # no setting answers that one
        return policy


# Completes "The agent wants to …", for the person.
WISHES: dict[Grant, str] = {
    "browse": "browse {scope}",
    "site": "use {scope} as you",
    "script": "run JavaScript on {scope}",
    "cookies": "read the cookies of {scope}",
    "request": "send requests with the cookies of {scope}, and read its requests and responses",
    "bad_certificate": "open {scope} despite its bad certificate",
    "decide": "send the page text of {scope} to the decision model",
    "commit": "take a step that may pay, send or delete on {scope}",
    "upload": "upload to {scope}",
    "download": "save a download from {scope}",
    "keep_login": "use the kept login {scope}",
    "app": "see and control {scope}",
    "foreground": "use your mouse and keyboard in {scope}",
    "launch": "start {scope}",
    "clipboard": "use the clipboard with {scope}",
}

# One answer can give any others of the same family, for the same scope.
FAMILIES: tuple[tuple[Grant, ...], ...] = (
    ("script", "cookies", "request", "bad_certificate"),
    ("app", "foreground", "launch", "clipboard"),
)

# Every step needs these, so an answer that names no span gives them for the session.
STANDING: frozenset[Grant] = frozenset({"browse", "site", "decide", "keep_login", "app"})

# An approval of these covers one transfer and never lasts.
TRANSFERS: frozenset[Grant] = frozenset({"upload", "download"})


def relatives(grant: Grant, scope: str) -> tuple[Grant, ...]:
    if grant == "clipboard" and "://" in scope:  # a page's; the rest of its family is for applications
        return ()
    return tuple(other for family in FAMILIES if grant in family for other in family if other != grant)
