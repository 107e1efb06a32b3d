from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from reins.protocol.settings import Settings
from reins.supervisor.service.workers import Workers


@pytest.mark.parametrize(
    ("now", "calls", "ends", "next_look_s"), [(97.5, {}, False, 2.5), (100, {}, True, 1), (100, {1: ...}, False, 1)]
)
def test_the_lease_ends_at_its_ttl_but_not_during_a_call(now, calls, ends, next_look_s):
    workers = Workers(Mock(), {}, Mock(), Mock())
    desktop = workers._desktop = Mock()
    workers._leased_to = SimpleNamespace(info=Mock(settings=Settings(session_ttl_seconds=100)), calls=calls)
    assert (workers.expire_lease(now), desktop.dismiss.called) == (next_look_s, ends)
