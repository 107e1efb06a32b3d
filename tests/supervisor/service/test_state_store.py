import pytest

from reins.supervisor.service.state_store import UNUSED_TAB_NUMBERS, StateStore
from tests.support.processes import little_room

# As release 0.1.0 wrote it. Every later release must read this.
FORMAT_1 = '{"v":1,"hold":"stopped","sessions":{"c7efd1":{"hold":"taken_over","relay_pid":7}},"prefixes_given":3}'


@pytest.mark.parametrize("content", [FORMAT_1, f"\ufeff{FORMAT_1}\r\n"])
def test_state_stored_in_format_1_opens(tmp_path, content):
    (tmp_path / "state.json").write_text(content)
    store = StateStore(tmp_path / "state.json")
    assert (store.problem, store.stored.hold, store.stored.sessions["c7efd1"].hold) == (
        None,
        "stopped",
        "taken_over",
    )
    assert store.next_ref_prefix(()) == "h"


@pytest.mark.parametrize(("is_returning", "counts"), [(False, [0]), (True, UNUSED_TAB_NUMBERS)])
def test_a_session_without_a_stored_tab_count_gets_one_that_lasts(tmp_path, is_returning, counts):
    path = tmp_path / "state.json"
    path.write_text(FORMAT_1)
    store = StateStore(path)
    store.start_tab_count("c7efd1", is_returning)
    start = store.last_tab("c7efd1")
    assert start in counts
    store.record_tab("c7efd1", start + 1)
    restarted = StateStore(path)
    restarted.start_tab_count("c7efd1", is_returning=True)
    assert restarted.last_tab("c7efd1") == start + 1


def test_every_unreadable_state_is_kept(tmp_path):
    path = tmp_path / "state.json"
    contents = [b"", b"{}", b'{"v":1}', FORMAT_1.replace('"v":1', '"v":2').encode(), b"\xff\xfe{"]
    for content in contents:
        path.write_bytes(content)
        store = StateStore(path)
        store.next_ref_prefix(())
        assert (store.stored.hold, path.read_bytes()) == ("stopped", content)
        assert "cannot be read" in store.problem
        store.stored.hold = None
        store.save()
        assert (store.problem, StateStore(path).stored) == (None, store.stored)
    assert [kept.read_bytes() for kept in sorted(tmp_path.glob("state.unreadable-*"))] == contents


def test_a_write_that_runs_out_of_room_is_named_and_leaves_the_stored_stop(tmp_path):
    path = tmp_path / "state.json"
    path.write_text(FORMAT_1)
    store = StateStore(path)
    with little_room():
        store.next_ref_prefix(())
    assert "state.json cannot be written (File too large)" in store.problem
    assert [(each, each.read_text()) for each in tmp_path.iterdir()] == [(path, FORMAT_1)]
    store.save()
    assert (store.problem, StateStore(path).stored) == (None, store.stored)


def test_a_forgotten_session_has_no_tabs(tmp_path):
    assert StateStore(tmp_path / "state.json").last_tab("c7efd1") == 0
