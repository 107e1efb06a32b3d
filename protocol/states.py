"""The session state table and the restart policy. No I/O: time is an argument."""

from typing import Literal

from msgspec import Struct

from .errors import Refusal

Hold = Literal["stopped", "taken_over"]
State = Literal["ready", "stopping", "handing_over", "stopped", "taken_over"]
Event = Literal["call", "stop", "takeover", "settled", "resume"]

# "settled" is the moment when the last admitted call has ended. Anything unlisted is refused.
TRANSITIONS: dict[State, dict[Event, State]] = {
    "ready": {"call": "ready", "stop": "stopping", "takeover": "handing_over"},
    "stopping": {"settled": "stopped", "stop": "stopping", "takeover": "handing_over"},
    "handing_over": {"settled": "taken_over", "stop": "stopping", "takeover": "handing_over"},
    "stopped": {"resume": "ready", "stop": "stopped", "takeover": "taken_over"},
    "taken_over": {"resume": "ready", "stop": "stopped", "takeover": "taken_over"},
}

# Where each state is, or will be once it has settled. This is what outlives a crash.
HOLDS: dict[State, Hold | None] = {
    "ready": None,
    "stopping": "stopped",
    "stopped": "stopped",
    "handing_over": "taken_over",
    "taken_over": "taken_over",
}


def display_name(state: State) -> str:
    """People see one word while calls finish, whether for a stop or for a takeover."""
    return "stopping" if state == "handing_over" else state


def refusal_for(hold: Hold) -> Refusal:
    if hold == "stopped":
        return Refusal("STOPPED", "The person stopped this session. Tell them where you are, and wait for them.")
    return Refusal("TAKEN_OVER", "The person has taken over. Call request_takeover to wait for the hand-back.")


def next_state(state: State, event: Event) -> State:
    if event in TRANSITIONS[state]:
        return TRANSITIONS[state][event]
    hold = HOLDS[state]
    if event == "call" and hold:
        raise refusal_for(hold)
    raise Refusal("INVALID_ARGUMENT", f"A session that is {display_name(state)} cannot {event}.")


class RestartPolicy(Struct, frozen=True):
    crashes_max: int = 8
    window_s: float = 60
    free_crashes: int = 2
    backoff_first_s: float = 0.1
    backoff_max_s: float = 2

    def delay_s(self, kind: str, crashes: list[float], now: float) -> float:
        """How long to wait before the next start, given when earlier ones crashed."""
        recent = [moment for moment in crashes if now - moment < self.window_s]
        if len(recent) >= self.crashes_max:
            wait_s = recent[-self.crashes_max] + self.window_s - now
            raise Refusal(
                "ACTOR_CRASHED",
                f"The {kind} crashed {len(recent)} times in {self.window_s:.0f} s. Try again in {wait_s:.0f} s; "
                "the person can find the cause with `reins doctor`.",
            )
        if len(recent) <= self.free_crashes:
            return 0
        backoff_s: float = min(self.backoff_first_s * 2 ** (len(recent) - self.free_crashes - 1), self.backoff_max_s)
        return max(0, recent[-1] + backoff_s - now)
