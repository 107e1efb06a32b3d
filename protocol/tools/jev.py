"""Handing a whole goal to the decision model."""

import json
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from msgspec import Meta

from ..errors import Refusal
from ..urls import BLANK, normalize_url
from .base import Ref, Tool, require
from .page import Phrase

KEY_VARIABLE = "TYPESAFE_API_KEY"
NONE = "none"  # the option that every question about a target or a field has
VALUES_MAX = 254
VALUE_CHARS_MAX = 4000
VALUE_NAME_CHARS_MAX = 64

Probability = Annotated[float, Meta(gt=0, le=1)]
Label = Annotated[str, Meta(max_length=64)]


class JevRun(Tool, kw_only=True, rename="camel"):
    """Hand a many-step goal to the Jev decision model, which clicks and fills forms in a new tab at startUrl. It
    types only your values. expectedText on the page proves completion. To continue a run, give its runId and any
    fields to change."""

    tool = "jev_run"
    grant = "decide"
    effect = "act"
    performer = "mcp-front"
    needs_env = KEY_VARIABLE

    # No defaults here: to a run that is continued, a field that is left out means "as before".
    goal: Annotated[str, Meta(max_length=4000, pattern=r"\S")] | None = None
    start_url: str | None = None
    values: Annotated[dict[str, Any], Meta(description="Text to type, by what it is for")] | None = None
    expected_text: Phrase | None = None
    max_steps: Annotated[int, Meta(ge=1, le=50)] | None = None
    timeout_ms: Annotated[int, Meta(ge=1000, le=600_000)] | None = None
    max_input_tokens: Annotated[int, Meta(ge=1000, le=1_000_000)] | None = None
    min_probability: Probability | None = None
    done_probability: Probability | None = None
    mode: Literal["J0", "J1"] | None = None
    dry_run: bool = False
    run_id: Ref | None = None
    scenario: Label | None = None
    seed: Label | None = None
    phase: Label | None = None

    def __post_init__(self) -> None:
        if self.run_id is None:
            require(self.goal and self.start_url, "Give goal and startUrl, or the runId of a run to continue.")
        if self.start_url:
            require(not self.run_id, "A run continues where its tab is. Give runId or startUrl, not both.")
            self.start_url = normalize_url(self.start_url)
            if self.start_url == BLANK:
                raise Refusal("INVALID_URL", "startUrl must be an http or https address.")
        if self.values:
            self.values = checked_values(self.values)


def missing_setup(environ: Mapping[str, str], has_sdk: bool) -> dict[str, str]:
    """What the person must do before a run can start, by error code."""
    missing = {}
    if not environ.get(KEY_VARIABLE, "").strip():
        missing["NO_KEY"] = f"Set {KEY_VARIABLE} to your TypeSafe API key."
    if not has_sdk:
        missing["NO_SDK"] = "Install Reins with its jev extra, reins-mcp[jev], which adds the TypeSafe SDK."
    return missing


def checked_values(values: dict[str, Any]) -> dict[str, str]:
    require(len(values) <= VALUES_MAX, f"There are {len(values)} values; the limit is {VALUES_MAX}.")
    return {name: _text_of(name, value) for name, value in values.items()}


def _text_of(name: str, value: object) -> str:
    if name == NONE:
        problem = "has a reserved name"
    elif not name.strip() or len(name) > VALUE_NAME_CHARS_MAX:
        problem = f"needs a name of 1 to {VALUE_NAME_CHARS_MAX} characters"
    elif isinstance(value, bool | int | float):
        return json.dumps(value)
    elif not isinstance(value, str):
        problem = "must be text"
    elif len(value) > VALUE_CHARS_MAX:
        problem = f"has {len(value)} characters; the limit is {VALUE_CHARS_MAX}"
    else:
        return value
    raise Refusal("INVALID_ARGUMENT", f"The value {name[:VALUE_NAME_CHARS_MAX]!r} {problem}.")
