"""Only the help of `reins mcp`: the relay takes its flags unparsed, and the service checks them."""

from argparse import ArgumentParser

from ...protocol.settings import Settings


def run(command: str, parser: ArgumentParser, argv: list[str]) -> None:
    parser.usage = "reins mcp [--SETTING VALUE ...]"
    flags = ", ".join(f"--{field.replace('_', '-')}" for field in Settings.__struct_fields__ if field != "grants")
    parser.epilog = f"Flags override config.toml and REINS_* variables: {flags}, and --grants.NAME allow|ask|deny."
    parser.parse_args(argv)
