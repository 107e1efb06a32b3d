"""The person's live view of the service: a page on loopback."""
