"""Edits one entry of a TOML text, and keeps the comments around it where they are."""

import contextlib
import re
import tomllib
from collections.abc import Sequence
from typing import Any

import tomlkit
from tomlkit.items import InlineTable


class Toml:
    def read(self, text: str) -> Any:
        try:
            return tomllib.loads(text)
        except tomllib.TOMLDecodeError as error:
            raise ValueError(f"it is not valid TOML ({error})") from None

    def put(self, text: str, keys: Sequence[str], value: Any) -> str:
        if isinstance(value, dict):
            # At the end, because tomlkit would put it between the next table and the comment above that.
            table = f"[{'.'.join(keys)}]\n{tomlkit.dumps({key: _inline(item) for key, item in value.items()})}"
            appended = table if not text else f"{text}\n{table}"
            with contextlib.suppress(tomllib.TOMLDecodeError):  # an inline table cannot be added to from outside
                tomllib.loads(appended)
                return appended
        document = tomlkit.parse(text)
        _at(document, keys[:-1])[keys[-1]] = _inline(value)
        return tomlkit.dumps(document)

    def delete(self, text: str, keys: Sequence[str]) -> str:
        # To tomlkit, the comment above the next table belongs to this one. So empty it, then drop its headers.
        document = tomlkit.parse(text)
        _empty(_at(document, keys[:-1]), keys[-1])
        name = r"[ \t]*\.[ \t]*".join(f"[\"']?{re.escape(key)}[\"']?" for key in keys)
        header = rf"(?m)(^\n)?^[ \t]*\[[ \t]*{name}[ \t]*(\.[^\]\n]*)?\].*\n?"
        return re.sub(header, "", tomlkit.dumps(document))


def _at(table: Any, keys: Sequence[str]) -> Any:
    return _at(table[keys[0]], keys[1:]) if keys else table


def _empty(parent: Any, key: str) -> None:
    if isinstance(parent[key], dict) and not isinstance(parent[key], InlineTable):
        for inner in list(parent[key]):
            _empty(parent[key], inner)
    else:
        del parent[key]


def _inline(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    table = tomlkit.inline_table()
    table.update({key: _inline(item) for key, item in value.items()})
    return table
