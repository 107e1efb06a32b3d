"""Hides what looks like a credential, by its name or its shape, in logged addresses, headers and bodies."""

import re

HIDDEN = "[hidden]"

_NAME = (
    r"(?:[\w.\[\]%-]{0,40}?(?:token|secret|passw(?:or)?d|passphrase|credential|signature|authorization|cookie|assertion"
    r"|(?:api|access|private|auth)[_-]?key|session[_-]?(?:id|key)|sessid|csrf|xsrf|jwt|samlresponse)(?!s\b|_?type)"
    r"[\w.\[\]%-]{0,40}|pwd|pass|pin|otp|sid|session|auth)"
)
_HEADER = re.compile(rf"{_NAME}|.*-(?:auth|key|session)", re.IGNORECASE)
_VALUES = (
    re.compile(rf"((?:(?<![\w.%\[\]-]){_NAME}|(?<=[?&#])(?:code|key|sig|ticket))=)[^&#\s\"'<>]+", re.IGNORECASE),
    re.compile(rf'("{_NAME}"\s*:\s*")(?:[^"\\]|\\.)+', re.IGNORECASE),
    re.compile(rf"((?<![\w\"]){_NAME}: )[^\s,}}]+(?=[,}}])", re.IGNORECASE),  # as the console prints an object
    re.compile(rf"""(name=["']?{_NAME}["']?\s+(?:value|content)=["'])[^"']+""", re.IGNORECASE),
    re.compile(rf'(; name="{_NAME}"\r\n\r\n)[^\r\n]+', re.IGNORECASE),
    re.compile(r"(\b(?:Bearer|Basic) )(?=[\w.~+/-]*[\d=_]|[\w.~+/-]{20})[\w.~+/=-]{8,}"),
    re.compile(r"(://)[^/\s@:]+:[^/\s@]*(?=@)"),
    re.compile(r"()(?<![\w-])eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*"),
)


def without_credentials(text: str) -> str:
    for pattern in _VALUES:
        text = pattern.sub(rf"\1{HIDDEN}", text)
    return text


def header_value(name: str, value: str) -> str:
    is_credential = _HEADER.fullmatch(name) and not name.lower().startswith("access-control-")
    return HIDDEN if is_credential else without_credentials(value)
