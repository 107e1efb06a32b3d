"""The one step that keeps secrets and typed passwords out of replies, errors, logs and the journal."""


class Redactor:
    def __init__(self) -> None:
        self._labels: dict[str, str] = {}

    def add(self, value: str, label: str) -> None:
        if value:
            self._labels[value] = label

    def apply(self, text: str) -> str:
        for value in sorted(self._labels, key=len, reverse=True):
            text = text.replace(value, self._labels[value])
        return text


# One per process, because an actor serves one session and its log has no other way in.
redactor = Redactor()
