"""Fills `{{secret:NAME}}` in, on the origins that the person bound it to."""

import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress

import trio

from ....protocol.errors import Refusal
from ....protocol.paths import Home
from ....protocol.secrets import ORIGINS_SUFFIX, Keyring, Secret, from_environment
from ....protocol.settings import SECRET_PREFIX
from ....protocol.urls import Origin, matches_any
from ...redaction import redactor

PLACEHOLDER = re.compile(r"\{\{\s*secret\s*:\s*([^{}\s]{1,64})\s*\}\}", re.IGNORECASE)
EARLY_READ_S = 3

_KEYRING_VARIABLES = ("DBUS_", "XDG_", "DISPLAY", "WAYLAND_", "PYTHON_KEYRING_", "KEYRING_")


def placeholder(name: str) -> str:
    return f"{{{{secret:{name}}}}}"


class Secrets:
    def __init__(self, environ: Mapping[str, str]) -> None:
        self._environ = environ
        self._keyring = Keyring(Home())
        self._given = from_environment(environ)
        self._read_early: set[str] = set()
        for name, secret in self._given.items():
            redactor.add(secret.value, placeholder(name))

    async def applying_to(self, origins: Iterable[Origin]) -> list[str]:
        """Their values are read now, in case the page shows one that it got in an earlier session."""
        bound = {name: secret.origins for name, secret in self._given.items()}
        with suppress(Refusal):
            bound = self._keyring.listed() | bound
        names = [name for origin in origins for name, patterns in bound.items() if matches_any(patterns, origin)]
        for name in set(names) - self._read_early:
            self._read_early.add(name)
            with trio.move_on_after(EARLY_READ_S), suppress(Refusal):
                await self._read(name)
        return sorted(set(names))

    async def fill(self, text: str, origin: Origin | None) -> str:
        values = {}
        for name in dict.fromkeys(found.upper() for found in PLACEHOLDER.findall(text)):
            secret = await self._read(name)
            if not secret.origins:
                variable = f"{SECRET_PREFIX}{name}{ORIGINS_SUFFIX}"
                raise Refusal("INVALID_ARGUMENT", f"The secret {name} has no origin: {variable} is missing or wrong.")
            if origin is None or not matches_any(secret.origins, origin):
                here = origin or "a frame without an origin"
                raise Refusal(
                    "CROSS_ORIGIN_DENIED", f"The secret {name} is for {', '.join(secret.origins)}, not {here}."
                )
            values[name] = secret.value
        return PLACEHOLDER.sub(lambda found: values[found[1].upper()], text)

    async def _read(self, name: str) -> Secret:
        if name in self._given:
            return self._given[name]
        if name not in self._keyring.listed():
            raise Refusal("INVALID_ARGUMENT", f"There is no secret {name}. A snapshot names those for its page.")
        # The library finds the keyring through this process's environment, and this process serves one session.
        os.environ.update({key: value for key, value in self._environ.items() if key.startswith(_KEYRING_VARIABLES)})
        secret = await trio.to_thread.run_sync(self._keyring.get, name, abandon_on_cancel=True)
        redactor.add(secret.value, placeholder(name))
        return secret
