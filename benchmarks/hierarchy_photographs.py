"""Whole-object sketches from photographs, to be judged by eye, with their time and memory.

    python benchmarks/hierarchy_photographs.py DATA [--sets NAME ...] [--out DIR]

DATA holds caltech101/, horses/ and background/; nothing should be learned from the last.
"""

import argparse
import resource
import time
from pathlib import Path

import activebasis as ab
from activebasis.pictures.encode import png_bytes

SETS = {
    "watches": "caltech101/watch",
    "stop-signs": "caltech101/stop_sign",
    "motorbikes": "caltech101/Motorbikes",
    "horses": "horses",
    "unrelated": "background",
}
PICTURES = 25


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    parser.add_argument("--out", type=Path, default=Path("results"))
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    for name in options.sets:
        pages, start = ab.pages_of(options.data / SETS[name])[:PICTURES], time.process_time()
        model = ab.learn(pages, hierarchy=True, n_jobs=1)
        seconds = time.process_time() - start
        # Linux counts in kilobytes. The peak is that of all the sets so far.
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
        parts = [len(layer) for layer in model.dictionary.layers[1:]]
        strokes = [len(template.strokes) for template in model.templates]
        print(f"{name}: {seconds:.0f} s, {peak:.1f} GB, {parts=}, {strokes=}", flush=True)
        model.save(options.out / f"{name}.json")
        (options.out / f"{name}.png").write_bytes(png_bytes(model.draw()))


if __name__ == "__main__":
    main()
