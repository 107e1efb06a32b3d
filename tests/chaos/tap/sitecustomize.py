"""With this folder on PYTHONPATH, the supervisor signals a process at a chosen message, before it handles it.

The file `tap` in the home arms it: "MESSAGES_TO_SKIP SIGNAL PID…". It is removed when it fires.
"""

import contextlib
import os
import sys
from pathlib import Path


def install():
    from reins.protocol.system import channel

    armed = Path(os.environ["REINS_HOME"], "tap")
    pack, unpack = channel.pack, channel.unpack
    heartbeat = channel.encode({"type": "Heartbeat"})

    def count():
        with contextlib.suppress(FileNotFoundError):
            skip, number, *pids = map(int, armed.read_text().split())
            if skip:
                armed.write_text(" ".join(map(str, (skip - 1, number, *pids))))
                return
            armed.unlink()
            for pid in pids:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, number)

    def counting_pack(kind, frame_id, body):
        frame = pack(kind, frame_id, body)
        if kind is not channel.Kind.CANCEL and not frame.endswith(heartbeat):
            count()
        return frame

    def counting_unpack(buffer):
        frame = unpack(buffer)
        if frame and bytes(frame.body) != channel.encode(None):  # the answer to a heartbeat is empty
            count()
        return frame

    channel.pack, channel.unpack = counting_pack, counting_unpack


if "reins.supervisor" in sys.orig_argv:
    install()
