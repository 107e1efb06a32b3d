"""The configuration of a private D-Bus session bus."""


def bus_config(address):
    """It names no service directories, so nothing (portals, keyrings, file monitors) starts behind a test's back."""
    return f"""<busconfig><type>session</type><listen>{address}</listen><policy context="default">
<allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy></busconfig>"""
