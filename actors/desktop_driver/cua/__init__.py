"""The driver that works through Cua Driver, a child process."""
