"""The service process. `client.spawn_service` runs it with the home's lock already taken, as descriptor argv[1]."""

import logging
import os
import resource
import sys

from ..protocol.home.paths import Home

DESCRIPTORS_WANTED = 4096


def run(home: Home, on_demand: bool) -> None:
    import trio

    from .service import run_service

    logging.basicConfig(format="%(asctime)s %(process)d %(name)s: %(message)s")
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft < DESCRIPTORS_WANTED:  # macOS starts with 256
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(DESCRIPTORS_WANTED, hard), hard))
    trio.run(run_service, home, on_demand)


if __name__ == "__main__":
    os.set_inheritable(int(sys.argv[1]), False)
    if os.fork():  # some clients end a server by walking its process tree, so leave it
        os._exit(0)
    run(Home(), on_demand=True)
