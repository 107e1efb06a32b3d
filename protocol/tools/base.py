"""What every tool declares."""

from typing import Annotated, ClassVar, Literal

from msgspec import Meta, Struct, field

from ..errors import Refusal
from ..grants import Grant

Performer = Literal["browser-provider", "desktop-driver", "supervisor", "mcp-front"]

# "read" changes nothing; "change" cannot destroy anything (scrolling, say); "act" may do whatever the page does.
Effect = Literal["read", "change", "act"]

Ref = Annotated[str, Meta(min_length=1, max_length=32)]


def require(condition: object, message: str) -> None:
    if not condition:
        raise Refusal("INVALID_ARGUMENT", message)


class Tool(Struct, kw_only=True, forbid_unknown_fields=True):
    """One tool. Its docstring is the description that models read, and its fields are the parameters.

    Checks that span fields go in `__post_init__` and use `require`; they run in the front, before admission.
    Options are not inherited, so a subclass with required fields repeats `kw_only=True`.
    """

    tool: ClassVar[str]
    grant: ClassVar[Grant]
    effect: ClassVar[Effect]
    performer: ClassVar[Performer]
    needs_env: ClassVar[str | None] = None  # listed only when the client sets this variable

    def summary(self) -> str:
        """What the journal keeps of the arguments: never typed values or query strings."""
        return getattr(self, "ref", None) or ""


class BrowserTool(Tool, kw_only=True):
    performer: ClassVar[Performer] = "browser-provider"

    tab_id: Annotated[int, Meta(ge=1)] | None = field(default=None, name="tabId")
