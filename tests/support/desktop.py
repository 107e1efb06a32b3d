"""A private desktop: Xvfb, a window manager, a session bus and the accessibility bus."""

import contextlib
import os
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

from PIL import ImageGrab

from .bus import bus_config

PATIENCE_S = 60


class Desktop(contextlib.ExitStack):
    """`with Desktop() as desktop:`, then `reins.connect(env=desktop.environ)`. Leaving ends all that it started."""

    is_allowed = True

    def __init__(self, size="1280x800"):
        super().__init__()
        self._size = size

    def __enter__(self):
        assert Desktop.is_allowed, "mark a test that needs a desktop `alone`"
        with contextlib.ExitStack() as on_failure:
            on_failure.callback(self.close)
            self._boot()
            on_failure.pop_all()
        return self

    def _boot(self):
        self.home = Path(tempfile.mkdtemp(prefix="desk"))  # short, because it holds sockets
        self.callback(shutil.rmtree, self.home, ignore_errors=True)
        self._log = self.enter_context((self.home / "log").open("w"))
        self.environ = {
            "HOME": str(self.home),
            "PATH": os.environ["PATH"],
            "LANG": "C.UTF-8",
            "WAYLAND_DISPLAY": "",
            "XDG_RUNTIME_DIR": str(self.home),
            "XDG_SESSION_TYPE": "x11",
            "DBUS_SESSION_BUS_ADDRESS": f"unix:path={self.home}/bus",
            "GSETTINGS_BACKEND": "memory",
            "GSK_RENDERER": "cairo",
            "QT_LINUX_ACCESSIBILITY_ALWAYS_ON": "1",
        }
        server = ["Xvfb", "-displayfd", "1", "-screen", "0", f"{self._size}x24", "-nolisten", "tcp", "-noreset"]
        self.environ["DISPLAY"] = f":{self._first_line(*server)}"
        (self.home / "bus.conf").write_text(bus_config(self.environ["DBUS_SESSION_BUS_ADDRESS"]))
        self._first_line("dbus-daemon", f"--config-file={self.home}/bus.conf", "--print-address")
        self.start("/usr/libexec/at-spi-bus-launcher", "--launch-immediately")
        self.start("openbox", "--sm-disable")
        self.wait_for(lambda: "window id" in self.run("xprop", "-root", "_NET_SUPPORTING_WM_CHECK"))
        ask = ["dbus-send", "--print-reply=literal", "--dest=org.a11y.Bus", "/org/a11y/bus", "org.a11y.Bus.GetAddress"]
        address = self.wait_for(lambda: self.run(*ask))
        self.run("xprop", "-root", "-format", "AT_SPI_BUS", "8s", "-set", "AT_SPI_BUS", address)  # Qt 5 looks here

    def start(self, *command, env=None, **options):
        """Start a program on this desktop, in a process group of its own."""
        options = {"stdin": subprocess.DEVNULL, "stdout": self._log, "stderr": self._log, "cwd": self.home} | options
        process = subprocess.Popen(command, env=self.environ | (env or {}), start_new_session=True, **options)
        self.callback(self.end, process)
        return process

    def open(self, *command, title, env=None):
        """Start an application, and wait for a window whose title matches this regular expression."""
        process = self.start(*command, env=env)
        process.window = self.window(title)
        return process

    def window(self, title):
        return int(self.wait_for(lambda: self.run("xdotool", "search", "--onlyvisible", "--name", title)).split()[0])

    def end(self, process):
        if process.returncode is None:
            # Xvfb removes its socket only when it is asked to leave.
            os.killpg(process.pid, signal.SIGTERM if process.args[0] == "Xvfb" else signal.SIGKILL)
            process.wait()

    def run(self, *command):
        """What the command prints."""
        command = [str(part) for part in command]
        return subprocess.run(command, env=self.environ, capture_output=True, text=True).stdout.strip()

    def screenshot(self):
        return ImageGrab.grab(xdisplay=self.environ["DISPLAY"])

    def wait_for(self, condition):
        deadline = time.monotonic() + PATIENCE_S
        while not (value := condition()):
            assert time.monotonic() < deadline, f"gave up waiting:\n{(self.home / 'log').read_text()[-2000:]}"
            time.sleep(0.03)
        return value

    def _first_line(self, *command):
        with self.start(*command, stdout=subprocess.PIPE, text=True).stdout as output:
            line = output.readline().strip()
        assert line, f"{command[0]} did not start:\n{(self.home / 'log').read_text()}"
        return line
