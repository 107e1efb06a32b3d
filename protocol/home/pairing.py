"""The key that the service shares with the person's extension and Electron apps."""

from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from ..errors import Refusal
from ..settings import Port
from .paths import Home

FORMAT_VERSION = 1


class Pairing(Struct, frozen=True):
    v: int
    port: Port
    key: Annotated[str, Meta(min_length=32)]


def read_pairing(home: Home) -> Pairing | None:
    try:
        return msgspec.json.decode(home.pairing.read_text(encoding="utf-8-sig"), type=Pairing)
    except FileNotFoundError:
        return None
    except (OSError, ValueError) as error:
        message = f"{home.pairing} cannot be read ({error}). The person can pair again with `reins extension --reset`."
        raise Refusal("EXTENSION_NOT_CONNECTED", message) from None
