"""Reads a session's settings: config.toml, then REINS_<NAME> variables, then flags."""

import difflib
import os
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import msgspec

from ..errors import Refusal
from ..grants import Policies
from ..settings import SECRET_PREFIX, Settings
from ..urls import OriginPattern

_FIELDS = {field.name: field for field in msgspec.structs.fields(Settings)}
_TYPES: dict[str, Any] = {name: field.type for name, field in _FIELDS.items() if name != "grants"} | {
    f"grants.{field.name}": field.type for field in msgspec.structs.fields(Policies)
}
_NAMES = {name.replace(".", "_"): name for name in _TYPES}
_WORDS = {"yes": "true", "on": "true", "no": "false", "off": "false"}


def load_settings(config: Path, environ: Mapping[str, str], flags: Sequence[str], cwd: Path) -> Settings:
    """Relative paths start at the file's folder in the file, and at `cwd` elsewhere."""
    values: dict[str, Any] = {}
    for key, value in _read_file(config).items():
        setting = _checked(key, value, f"{key} in {config}", config.parent)
        if setting.keys() & values.keys():
            raise _bad(f"{config} sets {key.lower()} twice")
        values |= setting
    for key, value in environ.items():
        if key.startswith("REINS_") and key != "REINS_HOME" and not key.startswith(SECRET_PREFIX) and value:
            values |= _checked(key.removeprefix("REINS_"), value, key, cwd)
    for key, value in _read_flags(flags):
        values |= _checked(key, value, f"--{key}", cwd)

    grants = {name.removeprefix("grants."): values.pop(name) for name in list(values) if name.startswith("grants.")}
    settings = Settings(**values, grants=Policies(**grants))
    if settings.idle_ttl_seconds > settings.session_ttl_seconds:
        if "idle_ttl_seconds" in values:
            raise _bad(f"idle_ttl_seconds is above session_ttl_seconds ({settings.session_ttl_seconds})")
        settings = msgspec.structs.replace(settings, idle_ttl_seconds=settings.session_ttl_seconds)
    if settings.backend == "remote" and not settings.endpoint:
        raise _bad('backend "remote" needs endpoint')
    return settings


def _bad(problem: str) -> Refusal:
    return Refusal("INVALID_ARGUMENT", f"Bad settings: {problem}")


def _read_file(config: Path) -> dict[str, Any]:
    try:
        table = tomllib.loads(config.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        return {}
    except UnicodeDecodeError:
        raise _bad(f"{config} is not UTF-8; save it as UTF-8") from None
    except (OSError, tomllib.TOMLDecodeError) as error:
        raise _bad(f"{config} cannot be read: {error}") from None
    flat: dict[str, Any] = {}
    for key, value in table.items():
        flat |= {f"{key}.{inner}": item for inner, item in value.items()} if isinstance(value, dict) else {key: value}
    return flat


def _read_flags(flags: Sequence[str]) -> list[tuple[str, str]]:
    """`--name value`, `--name=value`, or `--name` alone for true."""
    pairs = []
    rest = list(flags)
    while rest:
        flag = rest.pop(0)
        if not flag.startswith("--"):
            raise _bad(f"{flag!r} is not a flag; write --name value")
        key, equals, value = flag[2:].partition("=")
        if not equals:
            has_value = bool(rest) and not rest[0].startswith("--")
            if not has_value and _TYPES[_name_of(key, flag)] is not bool:
                raise _bad(f"{flag} needs a value")
            value = rest.pop(0) if has_value else "true"
        pairs.append((key, value))
    return pairs


def _name_of(key: str, source: str) -> str:
    plain = key.lower().replace("-", "_").replace(".", "_")
    if plain in _NAMES:
        return _NAMES[plain]
    if plain.removeprefix("grants_") in _NAMES:
        raise _bad(f"{source} is not a grant; put it above the [grants] line")
    close = difflib.get_close_matches(plain, _NAMES, n=1)
    raise _bad(f"{source} is not a setting" + (f"; did you mean {_NAMES[close[0]]}?" if close else ""))


def _checked(key: str, value: Any, source: str, base: Path) -> dict[str, Any]:
    name = _name_of(key, source)
    kind = _TYPES[name]
    choices = getattr(kind, "__args__", ()) if getattr(kind, "__origin__", None) is Literal else ()
    if isinstance(value, str):
        if kind == tuple[str, ...]:
            value = [item.strip() for item in value.split(",") if item.strip()]
        elif kind is bool or choices:
            value = value.strip().lower()
            value = _WORDS.get(value, value) if kind is bool else value
    try:
        value = msgspec.convert(value, kind, strict=False)
        if name.endswith("_origins"):
            for pattern in value:
                OriginPattern.parse(pattern)
    except ValueError as error:
        raise _bad(f"{source}: {error}" + (f"; use one of {', '.join(choices)}" if choices else "")) from None
    if name == "upload_dirs":
        value = tuple(_located(name, item, base) for item in value if item)
    elif name in ("executable_path", "download_dir"):
        value = _located(name, value, base) if value else None
    return {name: value}


def _located(name: str, path: str, base: Path) -> str:
    if os.path.expanduser(path).startswith("~"):
        raise _bad(f"{name}: {path!r} names no user's home; write ~/ for your own")
    is_command = name == "executable_path" and "/" not in path
    return path if is_command else str(base / os.path.expanduser(path))
