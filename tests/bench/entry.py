"""Who takes part."""

from .own import Reins
from .peers import PEERS

CONTESTANTS = (Reins, *PEERS)
PEER_NAMES = tuple(peer.name for peer in PEERS)


def entered(bench):
    return [kind for kind in CONTESTANTS if not bench.only or kind.name in bench.only]
