"""Puts a recorded stack onto a lab."""

import json
from pathlib import Path

from harness import Json, Lab, wait_for
from stacks import Stack

# In the order in which they refer to each other.
KINDS = ("networks", "secrets", "configs", "services")
OPTIONS = ("--with-registry-auth", "--resolve-image=never")


def prepare(lab: Lab, recording: Json, folder: Path) -> Stack:
    """Gives an operator the recording's stack file, variables and registry login."""
    stack = Stack(lab, recording["name"], folder)
    lab.cleanups.callback(stack.proxy.close)
    stack.file.write_text(json.dumps(recording["file"]))
    stack.env |= recording["variables"]
    config = Path(stack.env["DOCKER_CONFIG"])
    config.mkdir()
    (config / "config.json").write_text(json.dumps(recording["docker_config"]))
    return stack


def restore(lab: Lab, recording: Json) -> None:
    """Creates the recorded objects through the Engine alone, and waits for the services."""
    identifiers: dict[str, str] = {}
    for kind in KINDS:
        for spec in recording[kind]:
            text = json.dumps(spec)
            for name, identifier in identifiers.items():
                text = text.replace(f"<{name}>", identifier)
            created = lab.api.post(f"/{kind}/create", json.loads(text))
            identifiers[spec["Name"]] = created.get("ID") or created["Id"]
    for revision in recording.get("revisions", []):
        lab.api.post("/configs/create", revision)
    wait_for("the stack", lambda: all(lab.settled(s["Name"]) for s in recording["services"]))
