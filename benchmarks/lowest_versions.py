"""Install the lowest version of each dependency that pyproject.toml allows, and run the demo.

python benchmarks/lowest_versions.py [VENV]

Use Python 3.11, for which all those versions have wheels. The environment is temporary, unless a
folder is named for it.
"""

import os
import subprocess
import sys
import tempfile
import tomllib
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def lowest() -> list[str]:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    needed = project["dependencies"] + project["optional-dependencies"]["heic"]
    return [requirement.replace(">=", "==") for requirement in needed]


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(sys.argv[1]).resolve() if sys.argv[1:] else Path(scratch, "venv")
        venv.create(folder, with_pip=True)
        python = folder / ("Scripts" if os.name == "nt" else "bin") / "python"
        print("Installing", *lowest(), flush=True)
        install = [python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
        subprocess.run([*install, *lowest()], check=True)
        paths = {"PYTHONPATH": str(ROOT / "src"), "NUMBA_CACHE_DIR": str(folder / "numba")}
        demo = [python, "-m", "activebasis", "demo"]
        subprocess.run(demo, check=True, cwd=scratch, env=os.environ | paths)


if __name__ == "__main__":
    main()
