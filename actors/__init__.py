"""The processes that the supervisor runs, and the runtime they share."""
