"""The page engine: tabs, their documents, and reading and acting on them."""
