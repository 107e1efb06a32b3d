"""Which names of fields, parameters, headers and elements stand for a credential."""

import re
from functools import lru_cache

NAME_CHARS_MAX = 80
NAMES_CACHED_MAX = 4096

_WORD = re.compile(r"%[0-9A-Fa-f]{2}|([A-Z]+s?(?![a-z])|[A-Z]?[a-z]+)")
# The rest are matched against a name's words, in lower case and joined by `_`.
_ANYWHERE = re.compile(
    r"token(?!i[sz])|secret(?!ar)|pass_?(?:w(?:or)?d|phrase|code)|credential|signature|authorization|cookie|assertion"
    r"|(?:api|access|private|auth)_?key|sess(?:ion)?_?(?:id|key)|[cx]srf|jwt|saml_?(?:response|art)|cv[cvn]"
    r"|(?:card|cc)_?(?:num|no\b|code|verification)|(?:security|auth|oob)_?code|(?:code|oauth)_verifier"
)
# These are parts of many other words and names.
_AS_LAST_WORD = re.compile(
    r"(?:^|_)(?:(?:user|card|new|old)?pin|pwd|t?otp|csc|hmac)(?:_?(?:code|number|block|value|new|old|confirm\w*))?$"
)
_ALONE = re.compile(r"(?:^|[.\[:]|%5B)(?:pass|sid|session|auth)(?:\]|%5D)?$", re.IGNORECASE)
_ONLY_ABOUT_ONE = re.compile(
    r"(?:type|count)$|_(?:length|limit|usage|used|details|expires(?:_in)?|expiry|at|ttl|url|uri|endpoint|enabled"
    r"|required|name|policy|methods?|algorithm|version|error|status|check|banner|consent|label|js)$"
)
_IN_A_QUERY = frozenset({"code", "key", "sig", "ticket", "rlkey", "hdnts"})


@lru_cache(NAMES_CACHED_MAX)
def _is_credential(name: str) -> bool:
    words = "_".join(filter(None, _WORD.findall(name))).lower()
    is_named = _ANYWHERE.search(words) or _AS_LAST_WORD.search(words) or _ALONE.search(name)
    return bool(is_named) and not _ONLY_ABOUT_ONE.search(words)


def is_credential(name: str) -> bool:
    return _is_credential(name[-NAME_CHARS_MAX:])


def is_credential_in_query(name: str) -> bool:
    """Elsewhere these names are ordinary."""
    return name.lower() in _IN_A_QUERY


def is_count(name: str, value: str) -> bool:
    """As in `max_tokens: 500`."""
    return "tokens" in name.lower() and value.isdigit()
