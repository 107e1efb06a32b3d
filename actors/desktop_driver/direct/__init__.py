"""The direct driver: AT-SPI for reading and background input, X11 for the rest."""
