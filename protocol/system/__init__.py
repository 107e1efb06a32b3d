"""Every call that depends on the operating system: sockets, processes and the desktop."""

import sys
from pathlib import Path

IS_MAC = sys.platform == "darwin"
MEMORY_ROOT = Path("/dev/shm")  # its files are on no disk; macOS has no such folder
