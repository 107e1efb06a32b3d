"""Plain data and pure functions that the supervisor and every actor share, plus the channel between them."""
