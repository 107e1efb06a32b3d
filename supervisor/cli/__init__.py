"""The `reins` command. Each module named in `main.COMMANDS` has `run(command, parser, argv)`."""
