"""A real, unlocked gnome-keyring on a private D-Bus."""

import os
import signal
import subprocess
import time
from contextlib import contextmanager

from .bus import bus_config

_PING = "dbus-send --print-reply --dest=org.freedesktop.secrets / org.freedesktop.DBus.Peer.Ping"


@contextmanager
def private_keyring(folder):
    """Yields the variables that lead to it."""
    folder.mkdir(mode=0o700)
    (folder / "bus.conf").write_text(bus_config("unix:tmpdir=/tmp"))
    quiet = {"stderr": subprocess.DEVNULL, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(["dbus-daemon", f"--config-file={folder}/bus.conf", "--print-address"], **quiet) as bus:
        variables = {"DBUS_SESSION_BUS_ADDRESS": bus.stdout.readline().strip()}
        environ = variables | {"PATH": os.environ["PATH"], "HOME": str(folder), "XDG_RUNTIME_DIR": str(folder)}
        command = ["gnome-keyring-daemon", "--foreground", "--unlock", "--components=secrets"]
        with subprocess.Popen(command, env=environ, stdin=subprocess.PIPE, **quiet) as daemon:
            try:
                daemon.stdin.write("test")
                daemon.stdin.close()
                while subprocess.run(_PING.split(), env=environ, capture_output=True).returncode:
                    assert daemon.poll() is None, "gnome-keyring did not start"
                    time.sleep(0.05)
                yield variables
            finally:
                daemon.send_signal(signal.SIGTERM)
                bus.send_signal(signal.SIGTERM)
