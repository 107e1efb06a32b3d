"""Admission on a mock clock, with a worker that never starts."""

import gc
import time
import weakref
from types import SimpleNamespace

import trio

from reins.protocol.messages.common import SessionInfo
from reins.protocol.messages.front import SubmitCall
from reins.protocol.settings import Settings
from reins.supervisor.service.admission import Admission
from reins.supervisor.service.changes import ChangeSignal
from reins.supervisor.service.journal import Journal
from reins.supervisor.service.session import Session


async def test_a_call_cancelled_before_its_worker_starts_is_journalled_and_forgotten(nursery, autojump_clock, tmp_path):
    changes = ChangeSignal()
    journal = Journal(tmp_path / "journal.jsonl", changes)
    workers = SimpleNamespace(get=lambda session, performer: trio.sleep_forever())
    admission = Admission(nursery, trio.Event(), journal, None, workers, None)
    session = Session(SessionInfo("s1", Settings(), {}, "/"), None, None, changes)
    with trio.move_on_after(1):
        await admission.submit(session, SubmitCall(1, "browser_click", b"", "e1", time.monotonic() + 45))
    await trio.sleep(1)
    assert '"outcome":"not_delivered","code":"STOPPED"' in (tmp_path / "journal.jsonl").read_text()
    session = weakref.ref(session)
    gc.collect()
    assert session() is None
