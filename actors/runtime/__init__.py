"""What every actor shares: its loop, how it performs a call, redaction, and the renderer of observations."""
