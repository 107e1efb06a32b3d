"""Typed text that must stay out of replies: secrets and passwords."""

from ....protocol.errors import Refusal
from ...runtime.redaction import PASSWORD, redactor
from ..policy.origins import origin_in
from ..policy.secrets import PLACEHOLDER
from .call import BrowserCall
from .document import Document, Element


class SecretText(str):
    """Text with a secret in it, which may enter this document only."""

    document: Document


async def with_secrets(call: BrowserCall, text: str, field: Element | None, is_password: bool = False) -> str:
    """Everything that a tool types, picks or answers a prompt with passes here first. `field` is None for a prompt."""
    if not PLACEHOLDER.search(text):
        if is_password:
            redactor.add(text, PASSWORD)
        return text
    if field is None:
        origins = {origin_in(url) for url in call.tab.page.frame_urls}
        if len(origins) > 1:
            raise Refusal("CROSS_ORIGIN_DENIED", "The prompt may be another origin's frame's, so it gets no secret.")
        return await call.browser.secrets.fill(text, origins.pop())
    result = SecretText(await call.browser.secrets.fill(text, origin_in(await field.document.ask("origin"))))
    result.document = field.document
    return result
