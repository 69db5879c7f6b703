"""`activebasis demo`."""

from pathlib import Path

from activebasis.cli import options
from activebasis.names import MODEL, counted

SCENE = {"fish": 12, "leaf": 8}
SIZE = 56
CLUTTER = 10


def demo(out: options.Out = Path("demo"), overwrite: options.Overwrite = False) -> None:
    """Learn from a drawn scene, and check the count against the truth."""
    import numpy as np

    from activebasis import api, simulate
    from activebasis.api.batch import Job
    from activebasis.cli import running
    from activebasis.files.whole import write_whole, writing
    from activebasis.pictures.encode import png_bytes

    image, truth = simulate.scene(SCENE, size=SIZE, clutter=CLUTTER)
    path, picture = out / "scene.png", png_bytes(np.dstack([image] * 3))
    own_results = path.is_file() and path.read_bytes() == picture
    folder = running.claimed_results(out, (), MODEL, path.name, overwrite=overwrite or own_results)
    with folder, running.working():
        with writing(out):
            write_whole(path, picture)
        print(f"Drew {path}. Learning from it, with no labels and no hints.", flush=True)
        model = api.learn(path)
        summary = running.run_learned(Job(model), api.pages_of(path), out, ())
        found = model.find(path)

    distance = np.hypot(truth.x[:, None] - found.x, truth.y[:, None] - found.y)
    for shape, count in SCENE.items():
        near = distance[truth.kind == shape] < SIZE / 3
        hits = {kind: near[:, found.kind == kind].any(axis=1).sum() for kind in model.kinds}
        verdict = ", ".join(f"{hit} found as {kind}" for kind, hit in hits.items() if hit)
        print(f"  {shape}: {count} drawn, {verdict or 'none found'}")
    false = int(np.sum(distance.min(axis=0) >= SIZE / 3))
    print(f"  elsewhere: {counted(false, 'false detection')}")
    raise running.conclude(summary, out)
