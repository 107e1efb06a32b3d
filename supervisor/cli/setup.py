"""`reins setup`: Reins's entry in an MCP client's own settings."""

import codecs
import os
import stat
import sys
from argparse import ArgumentParser
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...protocol.home.paths import Home, write_atomically
from ...protocol.system.desktop import application_settings
from ..client import ServiceError
from .setup_json import Json
from .setup_toml import Toml
from .terminal import printable

NAME = "reins"
CLIENTS = {"claude": "Claude Code", "cursor": "Cursor", "codex": "Codex", "vscode": "VS Code"}


@dataclass
class ConfigFile:
    path: Path
    syntax: Json | Toml  # either raises ValueError for a text that does not parse
    servers_key: str
    extras: dict[str, Any]  # what this client wants in a new entry


def run(command: str, parser: ArgumentParser, argv: list[str]) -> None:
    parser.add_argument("client", type=str.lower, choices=CLIENTS)
    parser.add_argument("--remove", action="store_true", help="take Reins out of the client's settings")
    args = parser.parse_args(argv)
    executable = None if args.remove else _own_command()
    # Every file is checked before any is written.
    edits = [(file, _edited(file, executable)) for file in _config_files(args.client)]
    for file, content in edits:
        if content is None:
            said = "Reins is not in" if args.remove else "Reins is already in"
        else:
            _save(file.path, content)
            said = "Removed Reins from" if args.remove else "Set Reins up in"
        print(printable(f"{said} {file.path}."))
    if any(content is not None for _, content in edits):
        print(f"Restart {CLIENTS[args.client]} for this to take effect.")


def _config_files(client: str) -> list[ConfigFile]:
    def folder(variable: str, default: str) -> Path:
        return Path(os.environ.get(variable) or default).expanduser()

    stdio = {"type": "stdio"}
    jsonc = Json(has_comments=True)
    if client == "claude":
        path = folder("CLAUDE_CONFIG_DIR", "~") / ".claude.json"
        return [ConfigFile(path, Json(has_comments=False), "mcpServers", stdio)]
    if client == "cursor":
        return [ConfigFile(Path.home() / ".cursor" / "mcp.json", jsonc, "mcpServers", stdio)]
    if client == "codex":
        path = folder("CODEX_HOME", "~/.codex") / "config.toml"
        return [ConfigFile(path, Toml(), "mcp_servers", {"startup_timeout_sec": 30})]
    # VS Code has deprecated its profile's file for the one it shares with Copilot, but older releases read only that.
    shared = folder("COPILOT_HOME", "~/.copilot") / "mcp-config.json"
    profile = application_settings(os.environ) / "Code" / "User" / "mcp.json"
    files = [ConfigFile(shared, jsonc, "mcpServers", stdio | {"tools": ["*"]})]
    return [*files, ConfigFile(profile, jsonc, "servers", stdio)] if profile.exists() else files


def _own_command() -> str:
    """Absolute, as clients have their own PATH. A link is kept, as it is what stays put across upgrades."""
    if any((folder / "CACHEDIR.TAG").exists() for folder in Path(sys.prefix).parents):
        raise ServiceError(
            f"This copy of Reins runs from a cache ({sys.prefix}), which may be emptied at any time. "
            "Install it with `uv tool install` or `pipx install`, and run `reins setup` from there."
        )
    return os.path.abspath(sys.argv[0])


def _edited(file: ConfigFile, command: str | None) -> bytes | None:
    """The file's new content, or None if it is as it should be. Without a command, the entry is removed."""
    content = file.path.read_bytes() if file.path.exists() else b""
    try:
        text = content.decode("utf-8-sig")
        is_crlf = text.count("\r\n") == text.count("\n") > 0
        before = text.replace("\r\n", "\n") if is_crlf else text
        after = _edit(file, before, command)
        if after == before:
            return None
        if content and not os.access(file.path, os.W_OK):
            raise ValueError("it is read-only")
        mark = codecs.BOM_UTF8 if content.startswith(codecs.BOM_UTF8) else b""
        return mark + (after.replace("\n", "\r\n") if is_crlf else after).encode()
    except (ValueError, RecursionError) as error:
        cause = "it is not UTF-8 text" if isinstance(error, UnicodeDecodeError) else error
        raise ServiceError(f"{file.path} was left as it is: {cause}.") from None


def _edit(file: ConfigFile, text: str, command: str | None) -> str:
    syntax, keys = file.syntax, (file.servers_key, NAME)
    settings = syntax.read(text)
    if not isinstance(settings, dict) or not isinstance(settings.get(file.servers_key, {}), dict):
        raise ValueError(f"it should hold an object in which {file.servers_key} maps names to servers")
    expected: dict[str, Any] = {file.servers_key: {}} | settings
    servers = expected[file.servers_key]
    if command is None:
        if NAME in servers:
            del servers[NAME]
            text = syntax.delete(text, keys)
    elif NAME not in servers:
        servers[NAME] = _new_entry(command) | file.extras
        text = syntax.put(text, keys, servers[NAME])
    else:
        for key, value in _repairs(servers[NAME], command).items():
            servers[NAME][key] = value
            text = syntax.put(text, (*keys, key), value)
    if {file.servers_key: {}} | syntax.read(text) != expected:
        raise ValueError("Reins could not edit it without changing something else, so edit it by hand")
    return text


def _new_entry(command: str) -> dict[str, Any]:
    # Clients strip the variable, and would then use another service than the command line does.
    home = {"env": {"REINS_HOME": str(Home().root)}} if os.environ.get("REINS_HOME") else {}
    return {"command": command, "args": ["mcp"], **home}


def _repairs(entry: Any, command: str) -> dict[str, Any]:
    """What an entry that is already there needs. Its other settings are the user's own."""
    if not isinstance(entry, dict) or Path(str(entry.get("command"))).name not in (NAME, Path(command).name):
        raise ValueError(f"its server {NAME} starts another program. To replace that, run this with --remove first")
    arguments = entry.get("args", [])
    if not isinstance(arguments, list):
        raise ValueError(f"the args of its server {NAME} should be a list")
    wanted = {"command": command, "args": arguments if arguments[:1] == ["mcp"] else ["mcp", *arguments]}
    return {key: value for key, value in wanted.items() if entry.get(key) != value}


def _save(path: Path, content: bytes) -> None:
    target = path.resolve()  # a link into someone's dotfiles stays a link
    target.parent.mkdir(parents=True, exist_ok=True)
    before = target.stat() if target.exists() else None
    write_atomically(target, content)
    if before:
        target.chmod(stat.S_IMODE(before.st_mode))
        if os.geteuid() == 0:
            os.chown(target, before.st_uid, before.st_gid)
