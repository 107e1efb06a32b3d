"""Scripted solvers earn MiniWoB++'s own reward."""

import os

import pytest

from tests.outside.episodes import Task
from tests.outside.solvers import SOLVERS
from tests.outside.user import User

EPISODES = int(os.environ.get("MINIWOB_EPISODES", 20))
FIRST_SEED = int(os.environ.get("MINIWOB_FIRST_SEED", 1))
RATE_MIN = 0.95


IN_CI = ("buy-ticket", "click-menu", "copy-paste-2", "drag-items", "email-inbox", "enter-time")


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=() if name in IN_CI else pytest.mark.slow) for name in sorted(SOLVERS)]
)
async def test_one_episode(user, site, name):
    # The time limit is lifted, because a loaded machine must not fail this.
    reward, _ = await Task(site, name).play(user, SOLVERS[name], seed=3, timed=False)
    assert reward == 1, "\n".join(user.transcript)


@pytest.mark.slow
@pytest.mark.timeout(30 * EPISODES)
@pytest.mark.parametrize("name", sorted(SOLVERS))
async def test_success_rate(agent, site, name):
    task = Task(site, name)
    losses = []
    for seed in range(FIRST_SEED, FIRST_SEED + EPISODES):
        user = User(agent)
        try:
            reward, reason = await task.play(user, SOLVERS[name], seed, timed=True)
        except Exception as error:  # a solver that gets lost has lost the episode
            reward, reason = None, f"{type(error).__name__}: {error}"
        if reward != 1:
            losses.append("\n".join([f"seed {seed}: reward {reward}, {reason}", *user.transcript[2:]]))
    print(f"\n{name}: {EPISODES - len(losses)} of {EPISODES}", *losses, sep="\n")
    assert EPISODES - len(losses) >= RATE_MIN * EPISODES
