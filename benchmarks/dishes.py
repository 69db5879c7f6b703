"""Whether the dish is found, and keeps its labelled colonies; and whether other images have none.

python benchmarks/dishes.py DATA [--pictures FOLDER]

A dish is right if it is the only one and holds 95% of the labelled colonies. No label says where
the rim is, so look at the pictures for that.
"""

import argparse
import json
import time
from pathlib import Path

import cv2
import numpy as np
import shapely

from activebasis.outlines.dishes import find_dishes

OBJECT_SIZE = 30


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--pictures", type=Path)
    given = parser.parse_args()
    agar = given.data / "repeats/colonies_agar"
    truth = {
        agar / name: rows for name, rows in json.loads((agar / "truth.json").read_text()).items()
    }
    plates = sorted((given.data / "unlabelled/plates").glob("*.*g"))
    kept, start = [], time.process_time()
    for path in (*truth, *plates):
        image = cv2.imread(str(path))
        dishes = [*find_dishes(image, OBJECT_SIZE).values()]
        if path in truth:
            inside = shapely.contains_xy(shapely.union_all(dishes), *np.array(truth[path]).T[:2])
            kept.append(inside & (len(dishes) == 1))
        else:
            print(f"{path.name}: {len(dishes)} dish")
        if given.pictures:
            edges = [np.rint(dish.exterior.coords).astype(np.int32) for dish in dishes]
            given.pictures.mkdir(exist_ok=True)
            cv2.imwrite(
                str(given.pictures / path.name), cv2.polylines(image, edges, True, (0, 0, 255), 2)
            )
    seconds = (time.process_time() - start) / (len(truth) + len(plates))
    right, colonies = sum(one.mean() >= 0.95 for one in kept), np.concatenate(kept)
    print(f"right on {right} of {len(kept)}, with {colonies.sum()} of {len(colonies)} colonies")
    print(f"{seconds:.2f} CPU seconds an image")
    others = [
        p for p in sorted((given.data / "background").iterdir()) if cv2.haveImageReader(str(p))
    ]
    false = [path.name for path in others if find_dishes(cv2.imread(str(path)), OBJECT_SIZE)]
    print(f"a dish in {len(false)} of {len(others)} other photographs", *false)


if __name__ == "__main__":
    main()
