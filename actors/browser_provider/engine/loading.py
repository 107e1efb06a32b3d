"""Why a page did not load, in words that say what to do."""

from ....protocol.errors import Refusal
from .quoting import address

_BEFORE_SENDING = ("REFUSED", "SOCKS_", "NOT_RESOLVED", "ERR_CERT_", "SSL_", "UNSAFE_PORT")
_LOAD_FAILURES = {
    "CONNECTION_REFUSED": "the connection was refused; is the server running on that port?",
    "NAME_NOT_RESOLVED": "the host name is unknown; check its spelling",
    "ERR_CERT_": "the site's certificate is not valid; acceptBadCertificate asks the person for an exception",
    "INVALID_AUTH": "it wants HTTP authentication, or refused it; give browser_navigate a username and password",
    "SOCKS_": "the server cannot be reached; is it running, and is its name spelled right?",
    "BLOCKED_BY_CLIENT": "Reins does not let the browser go there",
    "SSL_PROTOCOL": "the server does not speak https; try http://",
    "TIMED_OUT": "the server did not answer",
    "TOO_MANY_REDIRECTS": "it redirects in a loop",
    "CACHE_MISS": "it answered a form and was not kept; reload with resubmit=true sends that form again",
    "UNSAFE_PORT": "browsers refuse that port",
    "HTTP_RESPONSE_CODE_FAILURE": "the server answered with an HTTP error and no page",
}


def load_failure(error: str) -> str:
    meaning = next((meaning for sign, meaning in _LOAD_FAILURES.items() if sign in error), "the browser gave up")
    return f"{meaning} ({error})" if error else meaning


def not_loaded(url: str, redirected_to: str, error: str, status: int) -> Refusal:
    unsent = not redirected_to and any(sign in error for sign in _BEFORE_SENDING)
    cause = f"the server answered HTTP {status}" if status >= 400 else load_failure(error)
    page = f"{address(url)} redirected to {address(redirected_to)}, which" if redirected_to else address(url)
    return Refusal("TOOL_ERROR", f"{page} did not load: {cause}", "not_delivered" if unsent else "delivered")
