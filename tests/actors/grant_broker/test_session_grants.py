import pytest

from reins.actors.grant_broker.quarantine import Quarantine, move_out
from reins.actors.grant_broker.session_grants import REQUEST_OPEN_S, REQUESTS_PER_SESSION_MAX, SessionGrants
from reins.actors.grant_broker.stored_grants import StoredGrants
from reins.protocol.errors import Refusal
from reins.protocol.messages.common import SessionInfo
from reins.protocol.messages.worker import Approval, NeedGrant
from reins.protocol.settings import Settings
from tests.support.processes import little_room

SESSION = SessionInfo("s1", Settings(session_ttl_seconds=1000), {}, "/")
SCRIPT = NeedGrant(1, "script", "https://a.test", "1 + 1")


def test_a_retry_joins_only_the_exact_request_of_its_own_session():
    grants = SessionGrants()
    request = grants.open(SESSION, SCRIPT, 0)
    assert grants.find("s1", NeedGrant(2, "script", "https://a.test", "1 + 1")) is request
    assert grants.find("s1", NeedGrant(2, "script", "https://a.test", "2 + 2")) is None
    assert grants.find("s2", SCRIPT) is None


def test_requests_unused_approvals_and_session_grants_expire():
    grants = SessionGrants()
    request = grants.open(SESSION, SCRIPT, 0)
    request.answer = Approval()
    grants.give(request, ("cookies",), 0)
    assert grants.expire(1) == REQUEST_OPEN_S
    assert [given.span for given in grants.live()] == ["session", "once"]
    assert grants.expire(REQUEST_OPEN_S) == 1000
    assert grants.find("s1", SCRIPT) is None
    assert grants.covers("s1", "cookies", "https://a.test")
    assert not grants.covers("s2", "cookies", "https://a.test")
    assert grants.expire(1000) is None
    assert grants.live() == []


def test_an_agent_cannot_bury_the_person_in_requests():
    grants = SessionGrants()
    for number in range(REQUESTS_PER_SESSION_MAX):
        grants.open(SESSION, NeedGrant(1, "script", "https://a.test", str(number)), 0)
    with pytest.raises(Refusal, match="already wait"):
        grants.open(SESSION, SCRIPT, 0)


def test_grants_stored_in_format_1_open(tmp_path):
    (tmp_path / "grants.json").write_text(
        '\ufeff{"v": 1, "grants": [{"id": "g1", "grant": "app", "scope": "Calc"}]}\r\n'
    )
    assert StoredGrants(tmp_path / "grants.json").covers("app", "Calc")


@pytest.mark.parametrize("content", ['{"v": 1, "grants": [', '{"v": 2, "grants": []}'])
def test_an_unreadable_grants_file_is_named_and_never_replaced(tmp_path, content):
    path = tmp_path / "grants.json"
    path.write_text(content)
    stored = StoredGrants(path)
    assert stored.live() == []
    with pytest.raises(Refusal, match=r"grants\.json cannot be read"):
        stored.give(("app",), "Calc")
    assert path.read_text() == content


def test_a_grant_that_there_is_no_room_for_is_refused_and_costs_no_other(tmp_path):
    stored = StoredGrants(tmp_path / "grants.json")
    stored.give(("app",), "Calc")
    with pytest.raises(Refusal, match=r"grants\.json cannot be written"), little_room():
        stored.give(("app",), "Writer")
    assert [given.scope for given in stored.live()] == ["Calc"]


def test_downloads_stored_in_format_1_wait_again(tmp_path):
    (tmp_path / "d1").mkdir()
    (tmp_path / "d1" / "receipt.pdf").write_text("paid")
    (tmp_path / "d1.json").write_text('{"v":1,"origin":"https://shop.test","session":"s1"}')
    assert Quarantine(tmp_path).waiting["d1"].pending.detail == "receipt.pdf (4 bytes)"
    (tmp_path / "d1.json").unlink()
    assert Quarantine(tmp_path).waiting["d1"].pending.scope == "an unknown site"


def test_saving_never_overwrites_or_follows_a_link(tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "a.txt").write_text("mine")
    (tmp_path / "out" / "a (1).txt").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "a.txt").write_text("new")
    assert move_out(tmp_path / "a.txt", str(tmp_path / "out")) == tmp_path / "out" / "a (2).txt"
    assert [(tmp_path / "out" / name).read_text() for name in ("a.txt", "a (2).txt")] == ["mine", "new"]
    assert not (tmp_path / "elsewhere").exists()
