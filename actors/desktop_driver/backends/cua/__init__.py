"""The backend that works through Cua Driver, a child process."""
