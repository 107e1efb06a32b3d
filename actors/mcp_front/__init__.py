"""Speaks MCP for one session, and checks each call before the supervisor sees it."""
