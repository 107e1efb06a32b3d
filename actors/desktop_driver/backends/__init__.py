"""The two ways to read and use windows, `direct` and `cua`. The setting `desktop_driver` chooses one."""
