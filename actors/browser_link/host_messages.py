"""The JSON messages between the link and a host: the extension, or an Electron app. hosts/common/ is the other end."""

import hmac
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Raw, Struct

from ...protocol.messages.link import HostKind

LINK_VERSION = 2
EMPTY = Raw(b"{}")

Name = Annotated[str, Meta(max_length=200)]


class Frame(Struct, tag_field="kind", tag=str.lower):
    pass


class Greeting(Struct):
    """The part of a Hello that every version of the link has."""

    version: Annotated[int, Meta(ge=0, le=9999)]
    host: HostKind


class Hello(Greeting):
    name: Name
    nonce: Annotated[str, Meta(pattern=r"^[0-9a-f]{32}\Z")]
    at: Annotated[int, Meta(ge=0, le=2**53)]  # Unix milliseconds, when the host began to connect


class Proof(Struct):
    proof: Annotated[str, Meta(pattern=r"^[0-9a-f]{64}\Z")]


def sign(key: str, side: Literal["service", "host"], port: int, hello: Hello, nonce: str) -> str:
    """A proof holds for one side of one handshake on one port."""
    signed = f"{side} {port} {hello.host} {hello.at} {hello.nonce} {nonce}"
    return hmac.new(key.encode(), signed.encode(), "sha256").hexdigest()


class Answer(Frame):
    id: int
    result: Raw = EMPTY
    error: str | None = None


class Event(Frame):
    """A CDP event from a tab, or from a frame or worker in it that has a session of its own."""

    tab: int
    method: str
    params: Raw = EMPTY
    child: str = ""


class Attached(Frame):
    session: str
    tab: int
    target: str
    opener: int | None = None
    is_shared: bool = False


class Detached(Frame):
    tab: int
    is_evicted: bool = False  # the tab is still there, but the browser has detached the debugger


class Cancelled(Frame):
    """The person ended the debugging of this session's tabs."""

    session: str


class Downloading(Frame):
    tab: int
    download: Annotated[str, Meta(pattern=r"^[0-9a-f-]{36}\Z")]
    url: str
    name: str


class Downloaded(Frame):
    download: str
    path: str | None = None  # None if it failed
    keep: bool = False  # the person chose this place themselves, so the file stays there too


class PersonRequest(Frame, tag="wish"):
    """`subject` is a session, or a request for a grant."""

    id: int
    action: Literal["stop", "takeover", "resume", "allow_once", "allow_session", "deny", "calls"]
    subject: Name = ""


class Pong(Frame):
    pass


FromHost = Answer | Event | Attached | Detached | Cancelled | Downloading | Downloaded | PersonRequest | Pong

decode_from_host = msgspec.json.Decoder(FromHost).decode


def encode(message: Any) -> str:
    return msgspec.json.encode(message).decode()
