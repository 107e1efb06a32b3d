"""The JavaScript that runs in pages. scripts.py turns its modules into what the browser is sent."""
