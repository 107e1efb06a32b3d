"""Fills `{{secret:NAME}}` in, on the origins that the person bound it to."""

import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress

import trio

from ....protocol.errors import Refusal
from ....protocol.home.paths import Home
from ....protocol.home.secrets import ORIGINS_SUFFIX, Keyring, Secret, from_environment
from ....protocol.settings import SECRET_PREFIX
from ....protocol.urls import Origin, matches_any
from ...runtime.redaction import redactor
from .. import timing
from .origins import origin_in

PLACEHOLDER = re.compile(r"\{\{\s*secret\s*:\s*([^{}\s]{1,64})\s*\}\}", re.IGNORECASE)

_KEYRING_VARIABLES = ("DBUS_", "XDG_", "DISPLAY", "WAYLAND_", "PYTHON_KEYRING_", "KEYRING_")


def placeholder(name: str) -> str:
    return f"{{{{secret:{name}}}}}"


class Secrets:
    def __init__(self, environ: Mapping[str, str]) -> None:
        self._environ = environ
        self._keyring = Keyring(Home())
        self._given = from_environment(environ)
        self._learnt: set[str] = set()
        self._learning = trio.Lock()
        for name, secret in self._given.items():
            redactor.add(secret.value, placeholder(name))

    def applying_to(self, urls: Iterable[str]) -> list[str]:
        bound = {name: secret.origins for name, secret in self._given.items()}
        with suppress(Refusal):
            bound = self._keyring.listed() | bound
        origins = set(filter(None, map(origin_in, urls))) if bound else set()
        return sorted(name for name, patterns in bound.items() if any(matches_any(patterns, one) for one in origins))

    async def learn_values(self, urls: Iterable[str]) -> None:
        """So that they are redacted if one of these pages shows a secret that it got in an earlier session."""
        if unread := set(self.applying_to(urls)) - self._learnt:
            async with self._learning:
                for name in unread - self._learnt:
                    with trio.move_on_after(timing.KEYRING_READ_S), suppress(Refusal):
                        await self._read(name)
                    self._learnt.add(name)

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
        token = trio.lowlevel.current_trio_token()

        def read() -> Secret:
            secret = self._keyring.get(name)
            # Also when the call has stopped waiting, as it does while the person unlocks the keyring.
            trio.from_thread.run_sync(redactor.add, secret.value, placeholder(name), trio_token=token)
            return secret

        return await trio.to_thread.run_sync(read, abandon_on_cancel=True)
