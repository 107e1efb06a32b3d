import json

import pytest

from tests.support.decision_model import DecisionModel
from tests.support.shared import SharedSession


@pytest.fixture(scope="module")
def _served_model():
    served = DecisionModel()
    yield served
    served.close()


@pytest.fixture
def model(_served_model):
    _served_model.reset()
    yield _served_model
    assert _served_model.violations == []


class Jev:
    def __init__(self, agent):
        self.agent = agent
        self.tabs = set()

    async def run(self, **task):
        """The result, also when it comes as the last line of an error."""
        answer = await self.agent.call("jev_run", **task)
        result = json.loads(answer.error["message"].rpartition("\n")[2] if answer.error else answer.text)
        self.tabs.add(result["tabId"])
        return result | {"error": answer.error}

    async def ends(self, how, **task):
        result = await self.run(**task)
        assert result.get("code", result["status"]) == how, json.dumps(result, indent=1)
        return result


@pytest.fixture(scope="module")
def _session(reins, _served_model):
    secret = {"REINS_SECRET_SHOP": "quince/Tart 77", "REINS_SECRET_SHOP_ORIGINS": "http://127.0.0.1:*"}
    connection = reins.connect("--headless", "--grants.decide=allow", env=_served_model.environ | secret)
    with SharedSession(connection) as agent:
        yield agent


@pytest.fixture
async def jev(_session, model):
    """jev_run in a shared session that may send any page."""
    shared = Jev(_session)
    yield shared
    for tab in shared.tabs - {None}:
        await _session.call("tabs", action="close", tabId=tab)


@pytest.fixture
def as_jev():
    return Jev
