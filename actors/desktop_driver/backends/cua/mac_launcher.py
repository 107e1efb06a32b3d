"""The applications of macOS, which Cua lists and starts."""

from collections.abc import Sequence
from pathlib import Path

from ...common.applications import Application
from .calls import Cua


class MacLauncher:
    def __init__(self, cua: Cua) -> None:
        self._cua = cua
        self._installed: list[Application] = []

    async def installed(self) -> Sequence[Application]:
        if not self._installed:
            listed = [each for each in (await self._cua.call("list_apps"))["apps"] if each.get("bundle_id")]
            self._installed = [
                Application(
                    each["name"],
                    frozenset({each["name"].casefold(), each["bundle_id"].casefold()}),
                    command=(each["bundle_id"],),
                )
                for each in listed
            ]
        return self._installed

    def starter_of(self, pid: int) -> Application | None:
        return None  # on macOS every window carries its application's name

    async def start(self, application: Application, file: Path | None) -> None:
        await self._cua.call(
            "launch_app", bundle_id=application.command[0], **({"urls": [file.as_uri()]} if file else {})
        )
