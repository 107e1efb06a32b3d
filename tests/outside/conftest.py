import pytest

from tests.outside.user import User


@pytest.fixture
def user(agent):
    return User(agent)
