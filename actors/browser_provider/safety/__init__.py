"""What the browser may reach, and the secrets and logins that it holds."""
