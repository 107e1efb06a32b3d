"""The interface of a backend, and what both backends and their callers use."""
