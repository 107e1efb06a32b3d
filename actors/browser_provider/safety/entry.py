"""What a navigation may need to be let in: HTTP credentials, or an exception for a bad certificate."""

from typing import Any

from ....protocol.errors import Refusal
from ....protocol.tools.page import Navigate
from ...runtime.redaction import PASSWORD, redactor
from ..bridge import start
from ..engine.loading import load_failure
from ..step import Step
from .access import admit
from .crossing import Credentials
from .policy import origin_in


async def prepare_entry(step: Step, tool: Navigate, url: str) -> None:
    fence = step.browser.fence
    if tool.url:
        fence.detours.pop(step.tab, None)  # the agent's own address is no step of a sign-in
    await admit(step, url)
    origin = origin_in(url)
    if origin is None:
        return
    if tool.accept_bad_certificate:
        await admit(step, url, "bad_certificate")
        await _excuse_certificate(step, str(origin))
    if tool.username is not None or tool.password is not None:
        if tool.username is None:
            raise Refusal("INVALID_ARGUMENT", "Give a username with the password.")
        username, password = [
            await step.browser.secrets.fill(text or "", origin) for text in (tool.username, tool.password)
        ]
        redactor.add(password, PASSWORD)
        await fence.authenticate(step.tab, Credentials(origin, username, password))


async def _excuse_certificate(step: Step, origin: str) -> None:
    """For one origin in one tab. The browser's plain switch would excuse every origin."""
    tab = step.tab
    fence = step.browser.fence
    excused = fence.excused

    def decide(event: Any) -> None:
        asked = origin_in(event["requestURL"])
        action = "continue" if str(asked) in excused.get(tab, ()) else "cancel"
        crossing = fence.crossings.get(tab)
        if action == "cancel" and crossing and asked == fence.heading_for(tab):  # the browser only says it gave up
            crossing.refusal = Refusal("TOOL_ERROR", f"{asked} did not load: {load_failure(event['errorType'])}")
        start(tab.session.send("Security.handleCertificateError", {"eventId": event["eventId"], "action": action}))

    if tab not in excused:
        tab.session.on("Security.certificateError", decide)
        await tab.send("Security.enable")
        await tab.send("Security.setOverrideCertificateErrors", {"override": True})
    excused.setdefault(tab, set()).add(origin)
