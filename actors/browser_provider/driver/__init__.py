"""The only code that speaks to Playwright and CDP, apart from the backends that make the connection."""
