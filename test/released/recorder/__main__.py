"""Records the parts that are named, or all of them, each into a file of its own."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

from harness import ROOT, Lab
from released.probes import ON_A_LAB, WITHOUT_SWARM

from . import lasting_scenes  # Adds to SCENES.
from .layout import write
from .scenes import SCENES
from .stack import record_revisions, record_stack
from .stage import Stage

PARTS = [*SCENES, "stack", "revisions", *WITHOUT_SWARM, *ON_A_LAB, "hook_script", "example"]


def write_offers(path: Path, lines: Iterable[str]) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in sorted(set(lines))))


def lines_of_every_run(probe: str, scratch: Path) -> set[str]:
    """A line that a race gives now and then is no promise, and would make the tests fail at random."""
    runs = []
    for number in range(3):
        (scratch / str(number)).mkdir()
        with Lab() as lab:
            runs.append(set(ON_A_LAB[probe](lab, scratch / str(number))))
    return set.intersection(*runs)


def record(part: str, folder: Path, scratch: Path) -> None:
    if part in SCENES:
        with Lab(workers=3) as lab:
            write(folder / f"labels/{part}.json", Stage(lab).record(SCENES[part]))
    elif part == "stack":
        with Lab(workers=0) as lab:
            write(folder / "stack.json", record_stack(lab, scratch))
    elif part == "revisions":
        with Lab(workers=0) as lab:
            write(folder / "revisions.json", record_revisions(lab, scratch))
    elif part == "hook_script":
        shutil.copy(ROOT / "worker/swarmctl-worker-hook", folder)
    elif part in WITHOUT_SWARM:
        write_offers(folder / f"offers/{part}.txt", WITHOUT_SWARM[part](scratch))
    elif part in ON_A_LAB:
        write_offers(folder / f"offers/{part}.txt", lines_of_every_run(part, scratch))
    else:
        files = sorted(path.relative_to(ROOT) for path in ROOT.glob("test/e2e/consumer/*"))
        sums = subprocess.check_output(["sha256sum", *files], cwd=ROOT)
        (folder / "example.sha256").write_bytes(sums)


def main(folder: Path, parts: list[str]) -> None:
    if unknown := set(parts) - set(PARTS):
        sys.exit(f"record: no part {', '.join(sorted(unknown))}; there are {', '.join(PARTS)}")
    folder.mkdir(exist_ok=True)
    for part in parts or PARTS:
        print(f"Recording {part}", file=sys.stderr)
        with tempfile.TemporaryDirectory() as scratch:
            record(part, folder, Path(scratch))


main(Path(sys.argv[1]), sys.argv[2:])
