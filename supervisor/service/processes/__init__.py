"""The actors as processes. Nothing here knows what their messages mean."""
