"""The long-lived service, the relay and the command line."""
