"""The long-lived service. `main` builds its parts, and hands each one only what it needs.

A tool call goes through `routing`, `admission` and `workers` to one of the `processes`.
"""
