"""What the services under test write to their logs, for the report of a test that fails."""

from contextlib import suppress

CHARS_MAX = 20_000

_bytes_read = {}  # by path
_written = {}


def watch(path):
    _bytes_read.setdefault(path, 0)


def collect():
    """Also before a home is deleted."""
    for path, offset in _bytes_read.items():
        with suppress(OSError):
            if path.stat().st_size > offset:
                new = path.read_bytes()[offset:]
                _bytes_read[path] += len(new)
                _written[path] = _written.get(path, "") + new.decode(errors="replace")


def start_test():
    collect()
    _written.clear()


def since_test_started():
    collect()
    return "\n".join(f"{path}:\n{text[-CHARS_MAX:]}" for path, text in _written.items()) or "Nothing was logged."
