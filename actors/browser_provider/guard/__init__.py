"""Enforces the policy on the browser's requests, and on what the agent is told of its tabs."""
