"""Why a request failed, and what to do about it."""

_BEFORE_SENDING = ("REFUSED", "SOCKS_", "NOT_RESOLVED", "ERR_CERT_", "SSL_", "UNSAFE_PORT")
_MEANINGS = {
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


class LoadError(str):
    """One of Chromium's codes, such as net::ERR_TIMED_OUT. It is empty if nothing failed."""

    @property
    def is_aborted(self) -> bool:
        return "ABORTED" in self

    @property
    def is_blocked(self) -> bool:
        return "BLOCKED_BY_CLIENT" in self

    @property
    def is_from_proxy(self) -> bool:
        return "SOCKS_" in self

    @property
    def is_http_status(self) -> bool:
        return "RESPONSE_CODE" in self

    @property
    def came_before_sending(self) -> bool:
        return any(sign in self for sign in _BEFORE_SENDING)

    @property
    def meaning(self) -> str:
        meaning = next((meaning for sign, meaning in _MEANINGS.items() if sign in self), "the browser gave up")
        return f"{meaning} ({self})" if self else meaning


UNKNOWN_NAME = LoadError("net::ERR_NAME_NOT_RESOLVED")
