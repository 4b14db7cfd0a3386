"""A stack whose secret has been rotated twice and whose config once, with nothing pruned."""

import base64
from pathlib import Path

from harness import Json, Lab
from released.recorded_stack import KINDS, OPTIONS, prepare
from stacks import service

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
    stack = prepare(lab, INPUT, folder)
    for variables in [*EARLIER, INPUT["variables"]]:
        stack.env |= variables
        stack.apply(*OPTIONS)

    # Swarm never gives a secret's data back, so each object is kept as it was last sent.
    sent = {write.json["Name"]: write.json for write in stack.proxy.writes}
    names: dict[str, str] = {}
    objects: dict[str, list[Json]] = {kind: [] for kind in KINDS}
    for kind in KINDS:
        for item in sorted(stack.objects(kind), key=_name):
            spec = item.get("Spec", item)
            assert spec["Labels"] == sent[spec["Name"]]["Labels"], spec
            names[item.get("ID") or item["Id"]] = spec["Name"]
            objects[kind].append(sent[spec["Name"]])
    return with_names({"about": __doc__} | INPUT | objects, names)
