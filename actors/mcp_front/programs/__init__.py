"""Tools that run as a series of ordinary calls."""
