"""The grant check for a page. Every origin that a tool opens, acts on or reads as its main page passes here."""

from ...protocol.grants import Grant
from ...protocol.urls import origin_of
from .step import Step


async def admit(step: Step, url: str, grant: Grant = "browse") -> None:
    origin = origin_of(url)
    if origin or grant != "browse":
        await step.call.require(grant, str(origin or url))
