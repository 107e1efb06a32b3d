"""Which application a window belongs to."""

import contextlib
from collections.abc import Sequence
from pathlib import Path

import psutil
from msgspec import Struct, structs

from .backend import Window


class Application(Struct, frozen=True):
    name: str  # the scope of its grants
    aliases: frozenset[str]  # its program, id and window classes, in lower case
    categories: frozenset[str] = frozenset()
    command: tuple[str, ...] = ()  # how its launcher starts it

    def is_called(self, name: str) -> bool:
        return name.strip().casefold() in {self.name.casefold(), *self.aliases}


def identify(window: Window, installed: Sequence[Application]) -> Application:
    """An installed application if one matches, so that starting it and using it have one scope."""
    own = [*window.classes]
    with contextlib.suppress(psutil.Error):
        process = psutil.Process(window.pid)
        own += [process.name(), Path(process.exe()).name]
    names = [name.casefold() for name in own if name]
    aliases = frozenset(names)
    for name in names:
        if found := [each for each in installed if each.is_called(name)]:
            best = min(found, key=lambda each: (each.name.casefold() != name, len(each.command)))
            return structs.replace(best, aliases=best.aliases | aliases)
    label = "".join(filter(str.isprintable, next(filter(None, own), "an unnamed application")))
    return Application(label[:80], aliases)
