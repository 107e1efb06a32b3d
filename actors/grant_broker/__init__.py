"""Decides grants: from the settings, from earlier approvals, or by asking the person."""
