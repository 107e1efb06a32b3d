"""Which files may be uploaded."""

import os
from collections.abc import Iterable
from pathlib import Path

from ...protocol.errors import Refusal
from ...protocol.home.paths import Home
from ...protocol.messages.common import SessionInfo


def resolve(paths: Iterable[str], cwd: str) -> tuple[str, ...]:
    """Links are followed here, so that the person is shown the file that would really be sent.

    A closing slash stays, because it tells a folder that does not exist yet from a file.
    """
    try:
        return tuple(
            os.path.realpath(os.path.join(cwd, os.path.expanduser(path))).rstrip("/") + "/" * path.endswith("/") or "/"
            for path in paths
        )
    except ValueError as error:
        raise Refusal("INVALID_ARGUMENT", f"That is not a path: {error}.") from None


def is_approved_ahead(paths: tuple[str, ...], session: SessionInfo, home: Home) -> bool:
    """`upload = "allow"` covers only content that the agent brings itself: it never opens the disk to it."""
    if not paths:
        return session.settings.grants.of("upload") == "allow"
    folders = resolve(session.settings.upload_dirs, session.cwd)
    return all(
        any(Path(path).is_relative_to(folder) for folder in folders) and not _is_ours(Path(path), home)
        for path in paths
    )


def _is_ours(path: Path, home: Home) -> bool:
    """By identity, not by name: a file system may ignore letter case."""
    return any(
        os.path.exists(parent) and parent.samefile(own) for parent in path.parents for own in (home.root, home.run)
    )


def check_readable(paths: tuple[str, ...]) -> tuple[str, ...]:
    for path in paths:
        if not os.path.isfile(path) or not os.access(path, os.R_OK):
            raise Refusal("INVALID_ARGUMENT", f"{path} is not a file that can be read. Name another.")
    return paths
