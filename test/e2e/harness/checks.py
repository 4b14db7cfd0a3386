"""What must be true whenever the controller has finished its work."""

import copy
import json

from .engine import Json
from .lab import Lab
from .wait import wait_for

WORK_LABELS = {"swarmctl.move", "swarmctl.drain", "swarmctl.hold", "swarmctl.pending"}


def _comparable(spec: Json) -> Json:
    """An absent Placement may have become {}."""
    spec = copy.deepcopy(spec)
    spec["TaskTemplate"].setdefault("Placement", {})
    return spec


def has_standing_pin(service: Json) -> bool:
    """A service that is labelled `keep` has a pin for good, with nothing else of ours."""
    labels = service["Spec"]["Labels"]
    move = json.loads(labels.get("swarmctl.move", "{}"))
    return bool(labels.get("swarmctl.local-data") == "keep" == move.get("step"))


def leftovers(lab: Lab, written: dict[str, Json], rollbacks: bool = True) -> list[str]:
    """How the Swarm differs from the specs that the owners wrote, which Lab.specs() gave."""
    found = []
    for name, spec in written.items():
        service = lab.service(name)
        if has_standing_pin(service):
            continue
        if _comparable(service["Spec"]) != _comparable(spec):
            found.append(f"{name} is {json.dumps(service['Spec'])}, not {json.dumps(spec)}")
        elif rollbacks and "swarmctl.move" in service.get("PreviousSpec", spec)["Labels"]:
            found.append(f"a rollback of {name} would bring a move back")
    for name, node in lab.nodes().items():
        if labels := WORK_LABELS & set(node["Spec"]["Labels"]):
            found.append(f"{name} has the labels {sorted(labels)}")
        if node["Spec"]["Availability"] == "pause":
            found.append(f"{name} is paused")
    return found


def await_clean(
    lab: Lab, written: dict[str, Json], timeout: float = 120, rollbacks: bool = True
) -> None:
    """Waits until nothing of the controller's is left, and every service is at full strength."""
    found: list[str] = []

    def clean() -> bool:
        found[:] = leftovers(lab, written, rollbacks)
        found.extend(f"{name} has not settled" for name in written if not lab.settled(name))
        return not found

    try:
        wait_for("the controller to clean up", clean, timeout)
    except AssertionError as error:
        raise AssertionError("\n".join([str(error), *found])) from None
