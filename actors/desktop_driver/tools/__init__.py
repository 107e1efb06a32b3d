"""The handlers of the desktop tools."""
