"""Sees and controls desktop applications for the one session that holds the lease."""
