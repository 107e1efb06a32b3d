"""The browser-provider: one session's browser, and the engine that reads and works its pages."""
