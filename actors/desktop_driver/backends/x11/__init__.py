"""The X server: windows, pixels, the mouse, the keyboard and the clipboard."""
