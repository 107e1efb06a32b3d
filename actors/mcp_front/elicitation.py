"""Putting a grant request to the person as an MCP form, and reading their answer."""

import json
from typing import Any

import mcp.types as types

from ...protocol.grants import Span
from ...protocol.messages.broker import Allow, Deny, Pending

DENY = "Deny"
_SPAN_LABELS: dict[Span, str] = {"once": "Allow once", "session": "Allow for this session", "always": "Always allow"}


def can_elicit(capabilities: types.ClientCapabilities | None) -> bool:
    elicitation = capabilities.elicitation if capabilities else None
    return elicitation is not None and (elicitation.form is not None or elicitation.url is None)


def form_for(request: Pending) -> types.ElicitRequestFormParams:
    # No default, and Deny first: a client that fills forms in by itself must not approve anything.
    choices = [DENY, *(_SPAN_LABELS[span] for span in request.spans)]
    properties: dict[str, Any] = {"answer": {"type": "string", "title": "Your answer", "enum": choices}}
    if request.relatives:
        properties["relatives"] = {"type": "boolean", "title": f"Also allow {', '.join(request.relatives)}"}
    if len(request.paths) == 1:
        properties["path"] = {"type": "string", "title": "Another path (optional)"}
    quoted = [json.dumps(text, ensure_ascii=False) for text in (request.detail, *request.paths) if text]
    return types.ElicitRequestFormParams(
        message="\n".join([f"Reins: the agent wants to {request.description}.", *quoted]),
        requested_schema={"type": "object", "properties": properties, "required": ["answer"]},
    )


def command_for(request: Pending, result: object) -> Allow | Deny | None:
    """Some clients decline without showing the form, so only a filled-in form is an answer."""
    if not isinstance(result, types.ElicitResult) or result.action != "accept" or not result.content:
        return None
    answer, path = result.content.get("answer"), result.content.get("path")
    if answer == DENY:
        return Deny(request.id)
    for span in request.spans:
        if answer == _SPAN_LABELS[span]:
            also = request.relatives if result.content.get("relatives") is True and span != "once" else ()
            return Allow(request.id, span, also, (path.strip(),) if isinstance(path, str) and path.strip() else ())
    return None
