"""Lists and starts the installed applications."""

import configparser
import contextlib
import os
import re
import shlex
import shutil
import subprocess
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import structs

from ....protocol.errors import Refusal
from ..common.backend import Application

if TYPE_CHECKING:
    from .cua.process import Cua

_FILE_CODE = re.compile(r"%[fFuU]")
_CREDENTIAL = re.compile(r"^REINS_|KEYS?(_|$)|TOKEN|SECRET|PASS(WORD|WD|PHRASE|$)|_PWD$|CREDENTIAL", re.IGNORECASE)


class LinuxLauncher:
    """Uses the entries of the desktop's menu."""

    def __init__(self, environ: Mapping[str, str], extra_environ: Mapping[str, str]) -> None:
        # The client's environment holds its credentials, which are not the application's.
        kept = {name: value for name, value in environ.items() if not _CREDENTIAL.search(name) and value}
        kept.pop("NO_AT_BRIDGE", None)
        self._environ = kept | {"QT_LINUX_ACCESSIBILITY_ALWAYS_ON": "1"} | dict(extra_environ)
        self._home = Path(environ.get("HOME") or Path.home())
        own = environ.get("XDG_DATA_HOME") or self._home / ".local/share"
        shared = (environ.get("XDG_DATA_DIRS") or "/usr/local/share:/usr/share").split(":")
        self._folders = [Path(folder, "applications") for folder in (own, *shared)]
        self._read: tuple[list[int], list[Application]] | None = None
        self._started: dict[subprocess.Popen[bytes], Application] = {}

    async def installed(self) -> Sequence[Application]:
        self._started = {process: each for process, each in self._started.items() if process.poll() is None}
        stamp = [folder.stat().st_mtime_ns for folder in self._folders if folder.is_dir()]
        if not self._read or self._read[0] != stamp:
            found = list(self._entries())
            programs = Counter(name for name, _ in {(each.name, each.command[0]) for each in found})
            for index, each in enumerate(found):
                if programs[each.name] > 1:
                    found[index] = structs.replace(each, name=f"{each.name} ({Path(each.command[0]).name})")
            self._read = stamp, found
        return self._read[1]

    def _entries(self) -> Iterator[Application]:
        files = {path.name: path for folder in reversed(self._folders) for path in folder.rglob("*.desktop")}
        for _, path in sorted(files.items()):
            parser = configparser.RawConfigParser(strict=False, delimiters="=")
            with contextlib.suppress(OSError, ValueError, KeyError, IndexError, configparser.Error):
                lines = path.read_text(encoding="utf-8-sig").splitlines()
                parser.read_file(line for line in lines if "]=" not in line)  # most lines are translations
                entry = parser["Desktop Entry"]
                if entry.get("Type") != "Application" or "true" in (entry.get("Hidden"), entry.get("NoDisplay")):
                    continue
                command = tuple(shlex.split(entry["Exec"]))
                categories = {*entry.get("Categories", "").split(";")}
                if entry.get("Terminal") == "true":
                    categories.add("ConsoleOnly")
                aliases = {path.stem, entry.get("StartupWMClass", "")}
                if all(word.startswith(("-", "%")) for word in command[1:]):  # else the program is only a runner
                    aliases.add(Path(command[0]).name)
                if shutil.which(command[0], path=self._environ.get("PATH")):
                    names = frozenset(each.casefold() for each in aliases if each)
                    yield Application(entry["Name"], names, frozenset(categories), command)

    async def start(self, application: Application, file: Path | None) -> None:
        if file and not any(_FILE_CODE.search(word) for word in application.command):
            raise Refusal("INVALID_ARGUMENT", f"{application.name} does not open files. Leave out file.")
        command = []
        for word in application.command:
            if _FILE_CODE.search(word):
                if file and not _FILE_CODE.fullmatch(word.rpartition("=")[2]):  # it may be inside a shell script
                    raise Refusal(
                        "INVALID_ARGUMENT", f"Start {application.name} without file, then open the file in it."
                    )
                command += [word[:-2] + str(file)] if file else [] if len(word) == 2 else [_FILE_CODE.sub("", word)]
            elif not re.fullmatch("%[a-zA-Z]", word):
                command.append(word.replace("%%", "%"))
        streams: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        try:
            # A session of its own, so that it outlives the lease.
            process = subprocess.Popen(command, env=self._environ, cwd=self._home, start_new_session=True, **streams)
        except OSError as error:
            raise Refusal("TOOL_ERROR", f"{application.name} did not start: {error}.") from None
        self._started[process] = application

    def starter_of(self, pid: int) -> Application | None:
        """The application whose start, in this lease, led to that process."""
        with contextlib.suppress(OSError):
            return next((each for process, each in self._started.items() if process.pid == os.getsid(pid)), None)
        return None


class MacLauncher:
    def __init__(self, cua: "Cua") -> None:
        self._cua = cua
        self._installed: list[Application] = []

    async def installed(self) -> Sequence[Application]:
        if not self._installed:
            for each in (await self._cua.call("list_apps"))["apps"]:
                if bundle := each.get("bundle_id"):
                    aliases = frozenset({each["name"].casefold(), bundle.casefold()})
                    self._installed.append(Application(each["name"], aliases, command=(bundle,)))
        return self._installed

    def starter_of(self, pid: int) -> Application | None:
        return None  # on macOS every window carries its application's name

    async def start(self, application: Application, file: Path | None) -> None:
        await self._cua.call(
            "launch_app", bundle_id=application.command[0], **({"urls": [file.as_uri()]} if file else {})
        )
