"""Typed text that must stay out of replies: secrets and passwords."""

from ....protocol.errors import Refusal
from ...runtime.redaction import PASSWORD, redactor
from ..engine.refs import Element
from ..engine.world import World
from ..step import Step
from .policy import origin_in
from .secrets import PLACEHOLDER


class Filled(str):
    """Text with a secret in it, which may enter this document only."""

    world: World


async def filled(step: Step, text: str, field: Element | None, is_password: bool = False) -> str:
    """Everything that a tool types, picks or answers a prompt with passes here first. `field` is None for a prompt."""
    if not PLACEHOLDER.search(text):
        if is_password:
            redactor.add(text, PASSWORD)
        return text
    if field is None:
        origins = {origin_in(frame.url) for frame in step.tab.page.frames}
        if len(origins) > 1:
            raise Refusal("CROSS_ORIGIN_DENIED", "The prompt may be another origin's frame's, so it gets no secret.")
        return await step.browser.secrets.fill(text, origins.pop())
    result = Filled(await step.browser.secrets.fill(text, origin_in(await field.world.call("origin"))))
    result.world = field.world
    return result


async def insert(step: Step, text: Filled) -> None:
    with step.call.sending():
        await text.world.call("insertSecret", text=str(text))
