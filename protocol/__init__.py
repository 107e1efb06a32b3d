"""What the supervisor and every actor share. Only `home` and `system` do I/O."""
