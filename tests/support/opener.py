"""Stands in for the command that opens the person's browser, and records its command line."""

import os

from reins.protocol.system.desktop import open_command


class Opener:
    def __init__(self, folder):
        self._record = folder / "opened"
        self._record.touch()
        script = folder / open_command("")[0]
        script.write_text(f'#!/bin/sh\necho "$@" >> "{self._record}"\n')
        script.chmod(0o755)
        self.environ = {"PATH": f"{folder}{os.pathsep}{os.environ['PATH']}"}

    def opened(self):
        return self._record.read_text().splitlines()
