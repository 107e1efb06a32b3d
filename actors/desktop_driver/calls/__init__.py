"""What all tools share: the checks before a call, and the reply after it."""
