"""Memory and processor time of process trees."""

import contextlib

import psutil
import trio

from tests.support.processes import family

QUIET_SPAN_S = 0.05
QUIET_PATIENCE_S = 1.5


def _total(pids, measure):
    total = 0
    for pid in pids:
        with contextlib.suppress(psutil.Error):
            total += measure(psutil.Process(pid))
    return total


def pss_mb(roots):
    return _total(family(*roots), lambda process: process.memory_full_info().pss) / 2**20


def cpu_s(pids):
    return _total(pids, lambda process: sum(process.cpu_times()[:2]))


async def quiet(roots):
    """Wait until these trees are idle, so that work left over from one step is not billed to the next."""
    pids = family(*roots)
    with trio.move_on_after(QUIET_PATIENCE_S):
        while True:
            before = cpu_s(pids)
            await trio.sleep(QUIET_SPAN_S)
            if cpu_s(pids) - before < QUIET_SPAN_S / 3:
                return
