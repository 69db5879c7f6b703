"""How often discovery counts something in photographs that were not taken to show repeats.

python benchmarks/backgrounds.py DATA
"""

import sys
import warnings
from pathlib import Path

import activebasis as ab

if __name__ == "__main__":
    warnings.filterwarnings("ignore", ".*nothing convincing recurs")
    paths, empty = sorted(Path(sys.argv[1], "background").glob("*.png")), 0
    for path in paths:
        counts = ab.learn(path).find(path).counts
        empty += not counts
        print(f"{path.stem:28}", *counts.values(), flush=True)
    print(f"no kinds in {empty} of {len(paths)}")
