"""Secrets: values in the OS keyring or the client's environment, each bound to its origins."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, Literal

import msgspec
from msgspec import Struct

from ..errors import Refusal
from ..settings import SECRET_PREFIX
from ..urls import OriginPattern, normalize_url
from .paths import Home, write_atomically

VALUE_CHARS_MAX = 4096
ORIGINS_SUFFIX = "_ORIGINS"

_NAME = re.compile(r"[A-Z][A-Z0-9_]{0,63}")


class Secret(Struct, frozen=True):
    """The origins are stored with the value, so that editing a file cannot send it elsewhere."""

    v: Literal[1]
    origins: tuple[str, ...]
    value: str


class _Index(Struct):
    """Names and origins only, so that they can be listed while the keyring is locked."""

    v: Literal[1]
    secrets: dict[str, tuple[str, ...]]


def checked_name(name: str) -> str:
    name = name.strip().upper()
    if not _NAME.fullmatch(name) or name.endswith(ORIGINS_SUFFIX):
        rule = f"up to 64 letters, digits and _, starting with a letter and not ending in {ORIGINS_SUFFIX}"
        raise Refusal("INVALID_ARGUMENT", f"A secret's name has {rule}.")
    return name


def checked_origins(listed: Iterable[str]) -> tuple[str, ...]:
    """Each gets a scheme, so that a secret for example.com is never typed into plain http."""
    origins = []
    for text in filter(None, (part.strip().lower() for each in listed for part in each.split(","))):
        try:
            OriginPattern.parse(text)
        except ValueError as error:
            raise Refusal("INVALID_ARGUMENT", str(error)) from None
        if "://" not in text:
            text = f"{normalize_url(text.removeprefix('*.').removesuffix(':*')).partition(':')[0]}://{text}"
        origins.append(text.rstrip("/"))
    return tuple(dict.fromkeys(origins))


def from_environment(environ: Mapping[str, str]) -> dict[str, Secret]:
    secrets = {}
    for key, value in environ.items():
        if key.startswith(SECRET_PREFIX) and not key.endswith(ORIGINS_SUFFIX) and value:
            try:
                origins = checked_origins([environ.get(key + ORIGINS_SUFFIX, "")])
            except Refusal:
                origins = ()  # using it then names the variable
            secrets[key.removeprefix(SECRET_PREFIX).upper()] = Secret(1, origins, value)
    return secrets


class Keyring:
    def __init__(self, home: Home) -> None:
        self._index = home.secrets
        self._service = f"reins:{home.root}"

    def listed(self) -> dict[str, tuple[str, ...]]:
        try:
            return msgspec.json.decode(self._index.read_bytes(), type=_Index).secrets
        except FileNotFoundError:
            return {}
        except (OSError, ValueError) as error:
            raise Refusal("TOOL_ERROR", f"{self._index} is damaged or from a later release: {error}") from None

    def get(self, name: str) -> Secret:
        with _opened() as keyring:
            stored = keyring.get_password(self._service, name)
        with suppress(ValueError):
            return msgspec.json.decode(stored or "", type=Secret)
        raise Refusal("TOOL_ERROR", f"The keyring no longer holds the secret {name}. The person can set it again.")

    def set(self, name: str, secret: Secret) -> None:
        listed = self.listed()
        with _opened() as keyring:
            keyring.set_password(self._service, name, msgspec.json.encode(secret).decode())
        self._write(listed | {name: secret.origins})

    def remove(self, name: str) -> None:
        listed = self.listed()
        if listed.pop(name, None) is None:
            raise Refusal("INVALID_ARGUMENT", f"There is no secret {name}; see `reins secret list`.")
        with _opened() as keyring:
            if keyring.get_password(self._service, name) is not None:
                keyring.delete_password(self._service, name)
        self._write(listed)

    def _write(self, listed: dict[str, tuple[str, ...]]) -> None:
        write_atomically(self._index, msgspec.json.encode(_Index(1, listed)))


@contextmanager
def _opened() -> Iterator[Any]:
    import keyring  # slow, and most sessions never need it

    try:
        yield keyring
    except Exception as error:  # each backend has errors of its own
        other_way = f"{SECRET_PREFIX}<NAME> and {SECRET_PREFIX}<NAME>{ORIGINS_SUFFIX} in the client's environment"
        problem = f"The OS keyring is missing or locked ({type(error).__name__})"
        raise Refusal("TOOL_ERROR", f"{problem}. Without one, set {other_way}.") from None
