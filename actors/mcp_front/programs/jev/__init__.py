"""jev_run: a loop in which code reads the page, the decision model chooses, and code checks and acts."""
