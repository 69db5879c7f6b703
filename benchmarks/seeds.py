"""On how many of ten seeds discovery recovers each planted scene of the tests exactly.

python benchmarks/seeds.py [SEEDS]
"""

import runpy
import sys
import warnings
from pathlib import Path

import activebasis as ab

if __name__ == "__main__":
    warnings.filterwarnings("ignore", ".*nothing convincing recurs")
    planted = runpy.run_path(str(Path(__file__).parents[1] / "tests/scenes.py"))
    seeds = range(int(sys.argv[1]) if sys.argv[1:] else 10)
    for scene in planted["SCENES"]:
        wrong = []
        for image, kinds in map(scene, seeds):
            found = ab.learn(image).find(image)
            if not planted["recovers"](found, kinds):
                wrong.append(f"{[*found.counts.values()]} for {[*map(len, kinds)]}")
        print(f"{scene.__name__:36}{len(seeds) - len(wrong)} of {len(seeds)}", *wrong, flush=True)
