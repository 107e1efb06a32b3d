"""Where things live under the home. The relay imports this, so it uses the standard library only."""

import os
import stat
import zlib
from pathlib import Path
from typing import BinaryIO

# Socket paths hold about 104 bytes, and Chromium fails once its TMPDIR passes about 62.
RUN_DIR_BYTES_MAX = 52


class Home:
    def __init__(self, root: str | Path | None = None) -> None:
        self.root = Path(root or os.environ.get("REINS_HOME") or "~/.reins").expanduser().resolve()
        self.config = self.root / "config.toml"
        self.lock = self.root / "service.lock"
        self.log = self.root / "service.log"
        self.journal = self.root / "journal.jsonl"
        self.state = self.root / "state.json"
        self.grants = self.root / "grants.json"
        self.secrets = self.root / "secrets.json"
        self.pairing = self.root / "link.json"
        self.extension = self.root / "extension"
        self.actors = self.root / "actors"
        self.profiles = self.root / "profiles"
        self.quarantine = self.root / "quarantine"
        self.node_cache = self.root / "node-cache"
        self.short_name = f"reins-{os.getuid()}-{zlib.crc32(bytes(self.root)):08x}"  # for its folders elsewhere
        self.run = self.root / "run"
        if len(bytes(self.run)) > RUN_DIR_BYTES_MAX:
            # Not TMPDIR: clients strip it, and they must all arrive at the same folder.
            self.run = Path("/tmp", self.short_name)
        self.status_socket = self.run / "status.sock"
        self.control_socket = self.run / "control.sock"

    def create(self) -> None:
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.run.mkdir(mode=0o700, exist_ok=True)
        self.check_run_dir()

    def open_log(self) -> BinaryIO:
        return open(os.open(self.log, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600), "ab")

    def check_run_dir(self) -> None:
        """Under /tmp another user could have made the folder first."""
        found = self.run.lstat()
        if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.getuid() or found.st_mode & 0o077:
            raise PermissionError(f"{self.run} must be a folder that only you can open; remove it and try again")


def write_atomically(path: Path, content: bytes, sync: bool = True) -> None:
    """Replace a file so that a crash or a full disk leaves the old content whole."""
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
            file.write(content)
            file.flush()
            if sync:
                os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
