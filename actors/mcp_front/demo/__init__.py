"""`reins demo`: an MCP client books a train on a bundled page, and the page's server checks the booking."""
