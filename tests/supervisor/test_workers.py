from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from reins.protocol.settings import Settings
from reins.supervisor.workers import Workers


@pytest.mark.parametrize(
    ("now", "flights", "ends", "next_look_s"), [(97.5, {}, False, 2.5), (100, {}, True, 1), (100, {1: ...}, False, 1)]
)
def test_the_lease_ends_at_its_ttl_but_not_during_a_call(now, flights, ends, next_look_s):
    workers = Workers(Mock())
    slot = workers._desktop = Mock()
    slot.actor.session = SimpleNamespace(info=Mock(settings=Settings(session_ttl_seconds=100)), flights=flights)
    assert (workers.expire_lease(now), slot.dismiss.called) == (next_look_s, ends)
