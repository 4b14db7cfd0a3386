"""Stacks as a release leaves them."""

import base64
from pathlib import Path

from harness import Json, Lab
from released.recorded_stack import KINDS, OPTIONS, prepare
from stacks import Stack, service

from .layout import with_names

INPUT: Json = {
    "name": "shop",
    "file": {
        "services": {"web": service(secrets=["token", "key"], configs=["page"])},
        "secrets": {
            "token": {"environment": "TOKEN"},
            "key": {"environment": "KEY", "labels": {"swarmctl.protected": "true"}},
        },
        "configs": {"page": {"environment": "PAGE"}},
    },
    "variables": {"TOKEN": "token 3", "KEY": "key 1", "PAGE": "page 2"},
    "docker_config": {"auths": {"lab.invalid": {"auth": base64.b64encode(b"lab:one").decode()}}},
}
EARLIER = [{"TOKEN": "token 1", "PAGE": "page 1"}, {"TOKEN": "token 2", "PAGE": "page 1"}]


def _name(item: Json) -> str:
    return str(item.get("Spec", item)["Name"])


def record_stack(lab: Lab, folder: Path) -> Json:
    """A stack whose secret has been rotated twice and whose config once, with nothing pruned."""
    stack = prepare(lab, INPUT, folder)
    for variables in [*EARLIER, INPUT["variables"]]:
        stack.env |= variables
        stack.apply(*OPTIONS)
    return {"about": record_stack.__doc__} | INPUT | _objects(stack)


def record_revisions(lab: Lab, folder: Path) -> Json:
    """Three releases of a stack, with their revisions. Only those still have the earlier configs."""
    stack = prepare(lab, INPUT, folder)
    for page in "page 0", "page 1", "page 2":
        stack.env |= {"PAGE": page}
        stack.apply(*OPTIONS, "--prune")
    revisions = [
        c["Spec"] for c in lab.api.get("/configs", filters={"label": ["swarmctl.revision"]})
    ]
    stored = {"revisions": sorted(revisions, key=_name), "history": stack.history()}
    return {"about": record_revisions.__doc__} | INPUT | _objects(stack) | stored


def _objects(stack: Stack) -> Json:
    """Swarm never gives a secret's data back, so each object is kept as it was last sent."""
    sent = {write.json["Name"]: write.json for write in stack.proxy.writes if write.body}
    names: dict[str, str] = {}
    objects: dict[str, list[Json]] = {kind: [] for kind in KINDS}
    for kind in KINDS:
        for item in sorted(stack.objects(kind), key=_name):
            spec = item.get("Spec", item)
            assert spec["Labels"] == sent[spec["Name"]]["Labels"], spec
            names[item.get("ID") or item["Id"]] = spec["Name"]
            objects[kind].append(sent[spec["Name"]])
    return with_names(objects, names)
