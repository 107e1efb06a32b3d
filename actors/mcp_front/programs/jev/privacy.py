"""Which of a task's own words the model may not see.

Replies come redacted, and a stored secret is only its `{{secret:NAME}}` here. This is for a password or the like that
the caller wrote out.
"""

import re
from collections.abc import Mapping

from .....protocol.home.secrets import from_environment
from ....runtime.redaction import TINY_CHARS, Redactor

HIDDEN = "***"

_STORED = re.compile(r"\{\{\s*secret\s*:[^{}]+\}\}", re.IGNORECASE)
_PRIVATE_NAME = re.compile(
    r"pass(word|wd|wort|phrase|code)|secret|token|credential|(api|access|private) ?key"
    r"|(security|recovery|one time) ?code|card ?(number|num|no)|credit ?card|social security"
    r"|\b(pwd?|pin|t?otp|2fa|mfa|cv[vc]|ssn|iban)\d*\b|\b(pass|card|key)\d*$"
)


def is_stored(value: str) -> bool:
    return bool(_STORED.search(value))


class Privacy:
    def __init__(self) -> None:
        self.names: set[str] = set()
        self.fields: set[str] = set()  # refs that were given such a value, which a page may show in another format
        self._redactor = Redactor()
        self._tiny: set[str] = set()  # the redactor leaves these in a sentence, such as the goal

    def learn(self, values: Mapping[str, str], environ: Mapping[str, str]) -> None:
        self.names = {name for name, value in values.items() if _is_private(name, value)}
        secrets = [secret.value for secret in from_environment(environ).values()]
        for value in filter(None, map(str.strip, (*secrets, *(values[name] for name in self.names)))):
            self._redactor.add(value, HIDDEN)
            if len(value) < TINY_CHARS:
                self._tiny.add(value)

    def mask(self, text: str, *, is_page_text: bool = False) -> str:
        for value in self._tiny:
            text = re.sub(rf"(?<![\w=]){re.escape(value)}(?!\w)", HIDDEN, text)
        return self._redactor.apply(text, is_page_text=is_page_text)


def _is_private(name: str, value: str) -> bool:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", name).lower().strip()
    return bool(value.strip() and _PRIVATE_NAME.search(words) and not _STORED.fullmatch(value))
