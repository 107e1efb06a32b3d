"""The desktop tools."""
