"""The service process. `client.spawn_service` runs it with the home's lock already taken, as descriptor argv[1]."""

import os
import sys

from ..protocol.home.paths import Home

if __name__ == "__main__":
    os.set_inheritable(int(sys.argv[1]), False)
    if os.fork():  # some clients end a server by walking its process tree, so leave it
        os._exit(0)
    from .service.main import run  # slow to import, and whoever started this waits for the fork

    run(Home(), on_demand=True)
