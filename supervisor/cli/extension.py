"""`reins extension`."""

import os
import secrets
import shutil
import sys
from argparse import ArgumentParser
from pathlib import Path

import msgspec

from ...protocol.home.config import load_settings
from ...protocol.home.pairing import FORMAT_VERSION, Pairing, read_pairing
from ...protocol.home.paths import Home, write_atomically
from ..client import Control, ServiceError
from .terminal import printable

HOSTS = Path(__file__).parents[2] / "actors" / "browser_link" / "hosts"
MARKER = "common/link.mjs"  # only folders that this command filled have it
KEY_BYTES = 32
ALREADY_LOADED_S = 2.5
WAIT_S = 20

STEPS = """
Load it once:
  1. In Chrome, open chrome://extensions and turn on Developer mode.
  2. Press "Load unpacked" and choose that folder. (To type its path: Ctrl+L, or Cmd+Shift+G on a Mac.)
  3. Pin Reins to the toolbar. Its badge turns green when it is connected.
If it is loaded already, press its reload arrow on that page.

The folder holds the key that pairs it with this service, so there is no code to type. Do not share it.
"""
USE = 'To let agents use this browser, put backend = "chrome" in {config}, or run `reins mcp --backend chrome`.'


def run(command: str, parser: ArgumentParser, argv: list[str]) -> None:
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--folder", type=Path, help="put the extension here instead of in the home")
    where.add_argument("--electron", type=Path, metavar="FOLDER", help="put the Electron host module here instead")
    parser.add_argument("--link-port", metavar="PORT", help="pair for this port instead of the setting link_port")
    parser.add_argument("--reset", action="store_true", help="make a new key, which unpairs every other copy")
    parser.add_argument("--no-wait", action="store_true", help="only write the files")
    args = parser.parse_args(argv)
    home = Home()
    flags = ["--link-port", args.link_port] if args.link_port else []
    port = load_settings(home.config, os.environ, flags, Path.cwd()).link_port
    folder = (args.electron or args.folder or home.extension).expanduser().resolve()
    if folder.exists() and any(folder.iterdir()) and not (folder / MARKER).exists():
        raise ServiceError(f"{folder} holds other files. Choose a new or empty folder.")
    if folder == HOSTS.resolve():
        raise ServiceError(f"{folder} is part of Reins itself. Choose a new or empty folder.")

    home.create()
    earlier = None if args.reset else read_pairing(home)
    pairing = msgspec.json.encode(
        Pairing(FORMAT_VERSION, port, earlier.key if earlier else secrets.token_hex(KEY_BYTES))
    )
    for part in ("common", "electron" if args.electron else "chrome"):
        shutil.copytree(HOSTS / part, folder / part, copy_function=shutil.copyfile, dirs_exist_ok=True)
    write_atomically(home.pairing, pairing)
    if args.electron:
        print(printable(f"The Electron host module is {folder / 'electron' / 'host.mjs'}."))
        print(printable(f"It reads its key from {home.pairing}. Try it: npx electron {folder / 'electron/example'}"))
    else:
        shutil.copyfile(HOSTS / "manifest.json", folder / "manifest.json")
        write_atomically(folder / "pairing.json", pairing)
        print(printable(f"The extension is in {folder}"))
    if args.no_wait:
        return
    control = Control.starting(home)
    browser = control.request("AwaitHost", port=port, wait_s=ALREADY_LOADED_S if earlier and not args.electron else 0)
    if not args.electron:
        _walk_through(control, port, browser)
        print(printable(USE.format(config=home.config)))


def _walk_through(control: Control, port: int, browser: str) -> None:
    if not browser:
        print(STEPS)
        if not sys.stdin.isatty():
            return
        print("Waiting for the extension (Ctrl+C stops waiting) …", flush=True)
    while not browser:
        browser = control.request("AwaitHost", port=port, wait_s=WAIT_S)
    print(printable(f"Connected to {browser}."))
