"""What the tests and the benchmark of copies share."""

import json
import shutil
import tempfile
from pathlib import Path

from .controller import binary
from .engine import Json
from .lab import Host, Lab
from .releases import ROOT
from .wait import wait_for

OUR_IMAGE = "lab.invalid/swarmctl:latest"
TEMPORARY = "swarmctl-copy-"


def load_our_image(lab: Lab, *nodes: str) -> None:
    first, *others = nodes or lab.workers
    lab[first].run(ROOT / "hack/image", OUR_IMAGE, binary())
    archive = lab.dir / "ours.tar"
    if others:
        lab[first].docker("save", "-o", archive, OUR_IMAGE)
    for name in others:
        lab[name].docker("load", "-i", archive)


def volumes_folder(host: Host) -> Path:
    return host.lab.dir / host.name / "data/volumes"


def put_volumes_on_disk(lab: Lab, *nodes: str) -> dict[str, Path]:
    """A lab's files are in memory. This gives each node's volumes a folder on a disk instead."""
    top = Path(tempfile.mkdtemp(prefix="swarmctl-volumes-", dir="/var/tmp"))
    lab.cleanups.callback(shutil.rmtree, top, ignore_errors=True)
    for name in nodes:
        (top / name).mkdir()
        lab.hack("enter", name, "mount", "--bind", top / name, volumes_folder(lab[name]))
    return {name: top / name for name in nodes}


def copies(lab: Lab) -> list[Json]:
    """As the controller has recorded them, the oldest first."""
    configs = lab.api.get("/configs", filters={"label": ["swarmctl.copies"]})
    records = [json.loads(one["Spec"]["Labels"]["swarmctl.copies"]) for one in configs]
    return [copy for record in records for copy in record["copies"]]


def temporaries(lab: Lab) -> list[str]:
    """The names of the services, networks and secrets that copies have made."""
    names = [
        one["Spec"]["Name"] for kind in ("services", "secrets") for one in lab.api.get(f"/{kind}")
    ]
    names += [one["Name"] for one in lab.api.get("/networks", filters={"scope": ["swarm"]})]
    return [name for name in names if name.startswith(TEMPORARY)]


def await_copies_over(lab: Lab, timeout: float = 300) -> None:
    def over() -> bool:
        opened = any("swarmctl.opened" in node["Spec"]["Labels"] for node in lab.nodes().values())
        ended = all(copy["step"] == "ended" for copy in copies(lab))
        return ended and not opened and not temporaries(lab)

    wait_for("the copies to end, and to leave nothing", over, timeout)
