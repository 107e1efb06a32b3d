"""What a tab leaves behind: its requests, errors and downloads."""
