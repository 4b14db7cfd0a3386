"""What the stack commands print with --json, how they exit, and the labels that they know."""

import json
from collections.abc import Iterator
from pathlib import Path

from harness import Json, Lab
from stacks import Stack, service

from .shapes import fields

ENUMS = (".changes[].action", ".changes[].kind")
# Specs are the Engine's to define.
RENDERED = ("services", "networks", "configs", "secrets")


def _report(stack: Stack, verb: str, *options: str, status: int = 0) -> Iterator[str]:
    resolve = [] if verb == "rm" else ["--resolve-image=never"]
    shown = stack.run(verb, "--json", *resolve, *options, status=status)
    yield f"stack {verb} can exit {status}"
    yield from fields(f"stack {verb} --json", json.loads(shown.stdout), ENUMS)


def probe(lab: Lab, folder: Path) -> Iterator[str]:
    stack = Stack(lab, "shop", folder)
    lab.cleanups.callback(stack.proxy.close)
    stack.env |= {"DATA": "one"}

    def write(deploy: Json) -> None:
        web = service(deploy=deploy, secrets=["key"], configs=["page"], networks=["default", "lab"])
        stack.write(
            {"web": web},
            secrets={"key": {"environment": "DATA", "labels": {"swarmctl.protected": "true"}}},
            configs={"page": {"environment": "DATA"}},
            networks={"lab": {"external": True}},
        )

    write({"replicas": 0, "labels": {"edition": "1"}})
    rendered = json.loads(stack.run("render", "--json").stdout)
    for kind in RENDERED:
        rendered[kind] = [{"Name": spec["Name"]} for spec in rendered[kind]]
    yield from fields("stack render --json", rendered)
    yield from _report(stack, "diff", status=1)
    yield from _report(stack, "apply")
    yield from _report(stack, "diff")

    stack.env |= {"DATA": "two"}
    write({"replicas": 0, "labels": {"edition": "2"}})
    yield from _report(stack, "diff", "--prune", status=1)
    yield from _report(stack, "apply")
    for verb in "history", "status":
        yield from fields(f"stack {verb} --json", stack.report(verb))

    write({"mode": "global", "placement": {"constraints": ["node.hostname==absent"]}})
    yield from _report(stack, "diff", status=1)
    yield from _report(stack, "apply", status=1)
    yield from _report(stack, "apply", "--recreate", "--detach")

    (folder / "other").mkdir()
    other = Stack(lab, "other", folder / "other")
    lab.cleanups.callback(other.proxy.close)
    other.write({"web": service(secrets=["shop_key"])}, secrets={"shop_key": {"external": True}})
    if "protected" in other.run("diff", "--resolve-image=never", status=2).stderr:
        yield "swarmctl.protected=true keeps a secret from other stacks"

    yield from _report(stack, "rm")
    written = {label for request in stack.proxy.writes for label in request.labels}
    yield from (f"stack apply writes the label {label}" for label in written - {"edition"})
