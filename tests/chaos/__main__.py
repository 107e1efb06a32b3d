"""`./dev chaos`: faults and load against a real service. It exits 1 if any guarantee broke."""

import argparse
import sys
import time

import trio

from .faults import SIGNALS, storm, sweep
from .load import crowd, recovery, soak
from .player import KINDS

PARTS = {
    "sweep": lambda faults, args: sweep(faults, args.kinds, args.ways, args.stride),
    "storm": lambda faults, args: storm(faults, args.seed, args.faults),
    "recovery": lambda faults, args: recovery(faults),
    "crowd": lambda faults, args: crowd(faults),
    "soak": lambda faults, args: soak(faults),
}


class Faults(list):
    def append(self, fault):
        print(f"  BROKEN: {fault}", flush=True)
        super().append(fault)


async def main(args):
    faults = Faults()
    for name in args.parts:
        started = time.monotonic()
        summary = await PARTS[name](faults, args)
        print(f"{name} ({time.monotonic() - started:.0f} s): {summary}", flush=True)
    print(f"{len(faults)} guarantee(s) broken" if faults else "Every guarantee held.")
    return bool(faults)


parser = argparse.ArgumentParser(prog="./dev chaos", description=__doc__)
parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
parser.add_argument("--kinds", nargs="+", choices=KINDS, default=KINDS)
parser.add_argument("--ways", nargs="+", choices=SIGNALS, default=list(SIGNALS))
parser.add_argument("--stride", type=int, default=1, help="sweep only every Nth message")
parser.add_argument("--faults", type=int, default=1000, help="how many the storm injects")
parser.add_argument("--seed", type=int, default=1)
sys.exit(trio.run(main, parser.parse_args()))
