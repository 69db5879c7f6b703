"""The time and memory of a summary of a million objects, in 1,000 images.

python benchmarks/summary.py

One image is searched, and stands for all. So the time is that of summing up, without tracing.
"""

import resource
import time
from dataclasses import replace

import msgspec

import activebasis as ab
from activebasis.api.record import Record, record_of
from activebasis.api.summaries import study_of
from activebasis.api.tables import Tables
from activebasis.reading.pages import Page

IMAGES, OBJECTS = 1000, 1000


def timed(name, work):
    start = time.process_time()
    rows = work()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{name}: {rows:,} rows in {time.process_time() - start:.1f} CPU s, peak {peak:.0f} MB")


def main():
    image, truth = ab.simulate.scene({"disc": 50}, size=16, scales=(1, 1))
    example = ab.Example(image, (truth.x[0] - 8, truth.y[0] - 8, 17, 17))
    some = ab.learn(image, examples=[example]).find(image)
    names = [f"group{number % 4}/{number}.png" for number in range(IMAGES)]
    rows = [row % len(some) for row in range(OBJECTS)]
    found = [replace(some[rows], source=Page(image, name)) for name in names]
    gates = {"sure": "score>0.9 and x>100"}
    timed("ab.summary", lambda: ab.summary(found, "folder", gates)["count"].sum())
    packed = msgspec.msgpack.encode(record_of(found[0], "", (), IMAGES))

    def records():
        for name in names:
            own = msgspec.msgpack.decode(packed, type=Record)
            yield msgspec.structs.replace(own, name=name, unit=name)

    def summed():
        tables = Tables.of(study_of("folder", {"dark": "mean_0<80"}, None), records)
        dict(tables.files())
        return tables.plotted(records, next(records()).columns)["total"]

    timed("a command's summary, figure and plots", summed)


if __name__ == "__main__":
    main()
