"""Links sessions to tabs in the person's own Chrome or in an Electron app."""
