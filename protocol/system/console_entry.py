"""Opening the console in the person's browser without putting its token on a command line.

Every user of a machine can read command lines, so the browser is given a ticket that is derived from the token. The
console trades it for the token once, soon after, and only over a connection that this user made.
"""

import hmac
import subprocess
import time
from collections.abc import Mapping

from .desktop import open_command

TICKET_LIFE_S = 120


def ticket(token: str, issued_ms: int) -> str:
    return f"{issued_ms}-{hmac.new(token.encode(), str(issued_ms).encode(), 'sha256').hexdigest()}"


def is_live(offered: str, token: str, now: float) -> bool:
    try:
        issued_ms = int(offered.partition("-")[0])
    except ValueError:
        return False
    is_genuine = hmac.compare_digest(offered.encode(), ticket(token, issued_ms).encode())
    return is_genuine and abs(now - issued_ms / 1000) <= TICKET_LIFE_S


def open_in_browser(console_url: str, environ: Mapping[str, str]) -> subprocess.Popen[bytes]:
    """The opener gets a session of its own, because it may become the browser, which must outlive Reins."""
    page, _, token = console_url.partition("#")
    return subprocess.Popen(
        open_command(f"{page}enter/{ticket(token, int(time.time() * 1000))}"),
        cwd="/",
        env={name: value for name, value in environ.items() if not name.startswith("REINS_")},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
