"""The `reins` command. Each module named in `main.COMMANDS` has `configure(name, parser)` and `run(name, args)`."""
