"""Why a page did not load, in words that say what to do."""

from ....protocol.errors import Refusal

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
    "UNSAFE_PORT": "browsers refuse that port",
    "HTTP_RESPONSE_CODE_FAILURE": "the server answered with an HTTP error and no page",
}


def load_failure(error: str) -> str:
    meaning = next((meaning for sign, meaning in _LOAD_FAILURES.items() if sign in error), "the browser gave up")
    return f"{meaning} ({error})" if error else meaning


class LoadFailed(Refusal):
    def __init__(self, url: str, error: str, status: int = 0) -> None:
        unsent = any(
            sign in error for sign in ("REFUSED", "SOCKS_", "NOT_RESOLVED", "ERR_CERT_", "SSL_", "UNSAFE_PORT")
        )
        cause = f"the server answered HTTP {status}" if status >= 400 else load_failure(error)
        super().__init__("TOOL_ERROR", f"{url} did not load: {cause}", "not_delivered" if unsent else "delivered")
        self.error = error
