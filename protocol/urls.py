"""Which addresses may be opened, and how origins are named and matched."""

import ipaddress
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import SplitResult, urlsplit

from .errors import Refusal

URL_CHARS_MAX = 8192
HOSTS_CACHED_MAX = 256  # every step judges its origin several times
BLANK = "about:blank"
DEFAULT_PORTS = {"http": 80, "https": 443}

_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:(?!\d+(?:[/?#]|$))", re.IGNORECASE)  # `localhost:3000` has no scheme
_HOST = re.compile(r"[a-z0-9_.-]+|[0-9a-f:.]+")
_LOCAL_SUFFIXES = (".localhost", ".local", ".test", ".internal", ".lan")
_PATTERN = re.compile(r"(?:(https?)://)?(\*\.)?(\[[0-9a-f:.]+\]|[^\s/:*@?#\[\]]+)(?::(\d{1,5}|\*))?/?")


class Origin(NamedTuple):
    scheme: str
    host: str
    port: int

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{self.scheme}://{host}" + ("" if self.port == DEFAULT_PORTS[self.scheme] else f":{self.port}")


def _split(url: str) -> SplitResult:
    return urlsplit(url.replace("\\", "/"))  # browsers read a backslash as a slash


@lru_cache(HOSTS_CACHED_MAX)
def _ascii_host(host: str) -> str:
    """As browsers spell it. Python's own codec follows older rules, by which straße.de is strasse.de."""
    if not host.isascii():
        import idna  # slow to import, and few hosts need it

        labels = idna.uts46_remap(host, std3_rules=False).split(".")
        host = ".".join(label if label.isascii() else f"xn--{label.encode('punycode').decode()}" for label in labels)
    return host.strip("[]").rstrip(".").encode("idna").decode().lower()


def origin_of(url: str) -> Origin | None:
    """The origin of an http(s), ws(s) or blob address; None for any other."""
    try:
        parts = _split(url.removeprefix("blob:"))
        scheme = {"ws": "http", "wss": "https"}.get(parts.scheme, parts.scheme)
        host = _ascii_host(parts.hostname or "")
        if scheme in DEFAULT_PORTS and _HOST.fullmatch(host):
            return Origin(scheme, host, parts.port or DEFAULT_PORTS[scheme])
    except ValueError:
        pass
    return None


@lru_cache(HOSTS_CACHED_MAX)
def address_of(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


def normalize_url(typed: str) -> str:
    """What a person means by an address, or INVALID_URL. Only http(s) without credentials, and about:blank, pass."""
    url = typed.strip()
    if url.lower() == BLANK:
        return BLANK
    if len(url) > URL_CHARS_MAX:
        raise Refusal("INVALID_URL", f"The URL has {len(url)} characters; the limit is {URL_CHARS_MAX}.")
    if re.search(r"[\x00-\x1f\x7f]", url):
        raise Refusal("INVALID_URL", "The URL holds a control character; percent-encode it.")
    if not _SCHEME.match(url):
        url = _with_likely_scheme(url.removeprefix("//"))
    scheme = url.partition(":")[0].lower()
    if scheme not in DEFAULT_PORTS:
        raise Refusal("INVALID_URL", f"Only http, https and about:blank open, not {scheme}:. Give a web address.")
    if "://" not in url[:8] or origin_of(url) is None:
        raise Refusal("INVALID_URL", "The URL has no valid host and port. Give one like https://example.com/page.")
    if "@" in _split(url).netloc:
        raise Refusal("INVALID_URL", "The URL holds credentials. Open it without them.")
    return url


def _with_likely_scheme(bare: str) -> str:
    """Public names speak https; machines nearby, and unusual ports, mostly do not."""
    origin = origin_of(f"http://{bare}")
    if origin is None or origin.port in (443, 8443):
        return f"https://{bare}"
    is_local = "." not in origin.host or origin.host.endswith(_LOCAL_SUFFIXES) or address_of(origin.host) is not None
    return f"http://{bare}" if is_local or origin.port != 80 else f"https://{bare}"


def without_query(url: str) -> str:
    """The form that the journal may keep: no credentials, query or fragment."""
    if url.lower().startswith(("http:", "https:")) and (origin := origin_of(url)):
        return f"{origin}{_split(url).path}"
    return url if url in ("", BLANK) else url.partition(":")[0][:16] + ":"


class OriginPattern(NamedTuple):
    """`example.com`, `*.example.com`, `https://example.com` or `localhost:3000`. A part left out matches anything,
    except that a scheme without a port means its default port. `*.` covers the domain itself too."""

    scheme: str | None
    host: str
    subdomains: bool
    port: int | None

    @classmethod
    def parse(cls, text: str) -> "OriginPattern":
        found = _PATTERN.fullmatch(text.strip().lower())
        if not found:
            raise ValueError(f"{text!r} is not an origin; write example.com, *.example.com or https://example.com:8443")
        scheme, wildcard, host, port = found.groups()
        number = None if port == "*" else int(port) if port else DEFAULT_PORTS.get(scheme)
        return cls(scheme, _ascii_host(host), bool(wildcard), number)

    def matches(self, origin: Origin) -> bool:
        return (
            self.scheme in (None, origin.scheme)
            and self.port in (None, origin.port)
            and (origin.host == self.host or (self.subdomains and origin.host.endswith(f".{self.host}")))
        )


def matches_any(patterns: Sequence[str], origin: Origin) -> bool:
    return any(OriginPattern.parse(pattern).matches(origin) for pattern in patterns)
