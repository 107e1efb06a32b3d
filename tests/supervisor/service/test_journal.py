from reins.protocol.home.journal import older_half, read_steps
from reins.supervisor.service import journal as writing
from reins.supervisor.service.changes import ChangeSignal
from reins.supervisor.service.journal import Journal

# As release 0.1.0 wrote it. Every later release must read this.
FORMAT_1 = (
    b'{"v":1,"at":1798777693.1,"event":"begin","session":"c7efd1","name":"browser_click","step":"a-1","summary":"e2"}\n'
    b'{"v":1,"at":1798777693.2,"event":"end","session":"c7efd1","name":"browser_click","step":"a-1","summary":"e2",'
    b'"outcome":"delivered","place":"https://shop.test/pay","ms":21}\n'
    b'{"v":1,"at":1798777694.0,"event":"begin","session":"c7efd1","name":"browser_type","step":"a-2"}\n'
)


def test_a_torn_line_costs_only_itself_and_a_missing_end_is_uncertain(own_reins):
    own_reins.home.create()
    own_reins.home.journal.write_bytes(FORMAT_1 + b'{"v":1,"at":17987')
    assert Journal(own_reins.home.journal, ChangeSignal()).append("control", "", "stop")
    shown = own_reins.cli("log")
    click, typing, stop = shown.stdout.splitlines()[1:]
    assert click.split()[2:] == ["c7efd1", "browser_click", "delivered", "21", "e2", "·", "https://shop.test/pay"]
    assert "uncertain (no end recorded)" in typing
    assert stop.endswith("stop")
    assert "skipped 1 torn" in shown.stderr


def test_page_text_cannot_drive_the_terminal(own_reins):
    own_reins.home.create()
    Journal(own_reins.home.journal, ChangeSignal()).append("end", "s", "browser_click", place="\x1b[2J\nfake\u202e")
    assert own_reins.cli("log").stdout.splitlines()[1].endswith(r"\x1b[2J\nfake\u202e")


def test_the_journal_is_bounded_and_keeps_the_newest(tmp_path, monkeypatch):
    monkeypatch.setattr(writing, "HALF_BYTES_MAX", 2000)
    path = tmp_path / "journal.jsonl"
    journal = Journal(path, ChangeSignal())
    for number in range(500):
        journal.append("control", "", str(number))
    assert path.stat().st_size + older_half(path).stat().st_size < 4300
    for tail_bytes in (None, 300, 2200):
        steps, unreadable = read_steps(path, tail_bytes)
        assert ([int(step.name) for step in steps], unreadable) == (list(range(500 - len(steps), 500)), 0)
        assert len(steps) >= 3
