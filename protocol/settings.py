"""A session's settings, with their defaults and limits."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from .grants import Policies

BackendName = Literal["playwright", "chrome", "electron", "remote"]
ProfileName = Annotated[str, Meta(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}\Z")]
Port = Annotated[int, Meta(ge=1024, le=65_535)]
TtlSeconds = Annotated[int, Meta(ge=1, le=86_400)]

SECRET_PREFIX = "REINS_SECRET_"


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    backend: BackendName = "playwright"
    headless: bool = False
    executable_path: str | None = None
    endpoint: str | None = None
    link_port: Port = 17329
    profile: ProfileName | None = None
    sandbox: bool = True
    unattended: bool = False
    tool_call_timeout_ms: Annotated[int, Meta(ge=1000, le=600_000)] = 45_000
    session_ttl_seconds: TtlSeconds = 3600
    idle_ttl_seconds: TtlSeconds = 600
    allowed_origins: tuple[str, ...] = ()
    blocked_origins: tuple[str, ...] = ()
    upload_dirs: tuple[str, ...] = ()
    download_dir: str | None = None
    desktop_driver: Literal["auto", "direct", "cua"] = "auto"
    allowed_terminals: tuple[str, ...] = ()
    grants: Policies = Policies()
