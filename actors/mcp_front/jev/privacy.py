"""Which of a task's values the model may not see.

A stored secret needs nothing here: only its `{{secret:NAME}}` reaches the front, and replies come redacted. This is
for a password or the like that the caller wrote out in `values`.
"""

import json
import re
from urllib.parse import quote

HIDDEN = "***"
WHOLE_WORD_CHARS_MAX = 5  # a PIN is hidden where it stands alone, not inside every longer number

_STORED = re.compile(r"\{\{secret:[^}]+\}\}")
_PRIVATE_NAME = re.compile(
    r"pass(word|wd|wort|phrase|code)|secret|token|credential|(api|access|private) ?key"
    r"|(security|recovery|one time) ?code|card ?(number|num|no)|credit ?card|social security"
    r"|\b(pass|pwd?|pin|t?otp|2fa|mfa|cv[vc]|ssn|iban|card|key)\d*$"
)


def is_stored(value: str) -> bool:
    return bool(_STORED.search(value))


class Privacy:
    def __init__(self) -> None:
        self.names: set[str] = set()
        self.fields: set[str] = set()  # refs that were given such a value, which a page may show in another format
        self._spellings: set[str] = set()
        self._pattern: re.Pattern[str] | None = None

    def learn(self, values: dict[str, str]) -> None:
        self.names = set()
        for name, value in values.items():
            words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", name).lower().strip()
            if value.strip() and _PRIVATE_NAME.search(words) and not _STORED.fullmatch(value):
                self.names.add(name)
                self._spellings |= {value, json.dumps(value, ensure_ascii=False)[1:-1], quote(value, safe="")}
        patterns = [
            rf"(?<!\w){re.escape(text)}(?!\w)" if len(text) <= WHOLE_WORD_CHARS_MAX else re.escape(text)
            for text in sorted(self._spellings, key=len, reverse=True)
        ]
        self._pattern = re.compile("|".join(patterns), re.IGNORECASE) if patterns else None

    def mask(self, text: str) -> str:
        return self._pattern.sub(HIDDEN, text) if self._pattern else text
