"""The direct backend: AT-SPI for reading and background input, X11 for the rest."""
