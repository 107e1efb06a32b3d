"""An actor's folders and process groups, recorded so that they can be cleared even after the service is killed."""

import contextlib
import shutil
from pathlib import Path

import trio

from ....protocol.home.paths import Home
from ....protocol.system import MEMORY_ROOT
from ....protocol.system.processes import group_mentions, is_running, kill_group, process_identity

_GROUPS_FILE = ".process-groups"


class ActorResources:
    def __init__(self, home: Home, kind: str, number: int) -> None:
        self.profile = home.actors / f"{kind}-{number}"
        self.temp = home.run / f"t{number}"
        self._memory = MEMORY_ROOT / f"{home.short_name}-{number}"
        self._folders = [self.profile, self.temp]
        self._groups: dict[int, str | None] = {}

    def create(self) -> None:
        self.profile.parent.mkdir(mode=0o700, exist_ok=True)
        self.profile.mkdir(mode=0o700)
        self.temp.mkdir(mode=0o700)

    def create_memory_dir(self) -> str | None:
        """None where the system has no place for it, or another user has taken the name."""
        try:
            self._memory.mkdir(mode=0o700)
        except OSError:
            return None
        self._folders.append(self._memory)
        return str(self._memory)

    def add_group(self, leader: int) -> None:
        self._groups[leader] = process_identity(leader)
        with contextlib.suppress(OSError), (self.profile / _GROUPS_FILE).open("a") as record:
            record.write(f"{leader} {self._groups[leader]}\n")

    async def wait_for_groups(self) -> None:
        while any(is_running(leader) for leader in self._groups):
            await trio.sleep(0.01)  # they are not our children, so there is nothing to wait on

    def kill_groups(self) -> None:
        for leader, identity in self._groups.items():
            kill_group(leader, identity)

    async def remove_files(self) -> None:
        for _ in range(20):  # a process that is still dying can create a file behind us
            await trio.to_thread.run_sync(_remove, *self._folders)
            if not any(folder.exists() for folder in self._folders):
                return
            await trio.sleep(0.05)


def _remove(*folders: Path) -> None:
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)


def _is_still_ours(leader: int, identity: str, home: Home) -> bool:
    """The pid may have been reused. A frozen renderer outlives its group's leader, but its arguments name the home."""
    return process_identity(leader) == identity or group_mentions(leader, home.root)


def memory_dirs(home: Home) -> list[Path]:
    return list(MEMORY_ROOT.glob(f"{home.short_name}-*"))


def clear_leftovers(home: Home) -> None:
    """Clear what a killed service left."""
    for record in home.actors.glob(f"*/{_GROUPS_FILE}"):
        for line in record.read_text().splitlines():
            leader, _, identity = line.partition(" ")
            if leader.isdecimal() and _is_still_ours(int(leader), identity, home):
                kill_group(int(leader), identity)
    _remove(*home.actors.glob("*"), *home.run.glob("t[0-9]*"), *memory_dirs(home))
    for socket in home.run.glob("*.sock"):
        socket.unlink()
