"""What `swarmctl plan` shows: its fields, the owners' labels, and the memory sources' variables."""

import json
from collections.abc import Iterator
from pathlib import Path

from harness import Json, Lab, binary, service_spec
from harness.services import database

from .memory_sources import MemorySources
from .shapes import fields

ENUMS = (".moves[].reason", ".skipped[].reason")


def _report(lab: Lab, *arguments: str, check: bool = False, **env: str) -> Json:
    env = {"DOCKER_HOST": f"unix://{lab['m1'].socket}", "GCE_METADATA_HOST": "127.0.0.1:9"} | env
    settings = [f"{name}={value}" for name, value in env.items()]
    shown = lab["m1"].run("env", "-i", *settings, binary(), *arguments, "--json", check=check)
    return json.loads(shown.stdout)


def _plan(lab: Lab, *arguments: str, **env: str) -> Json:
    return _report(lab, "plan", *arguments, check=True, **env)


def _deploy(lab: Lab) -> None:
    def tied(name: str, labels: dict[str, str]) -> Json:
        spec = service_spec(name, 1, labels={"swarmctl.overlap": "true"} | labels)
        mount = {"Type": "volume", "Source": name, "Target": "/data"}
        spec["TaskTemplate"]["ContainerSpec"]["Mounts"] = [mount]
        return spec

    with lab.only_on("w1"):
        lab.deploy(
            service_spec("web", 2),
            service_spec("single"),
            service_spec("rebalance-false", labels={"swarmctl.rebalance": "false"}),
            service_spec("overlap-false", labels={"swarmctl.overlap": "false"}, start_first=True),
            service_spec("overlap-true", labels={"swarmctl.overlap": "true"}),
            tied("tied", {}),
            tied("tied-rebalance-true", {"swarmctl.rebalance": "true"}),
        )


def _labels(lab: Lab) -> Iterator[str]:
    """Each service is named after its label."""
    plan = _plan(lab)
    yield from (f"plan skips {skip['service']} as {skip['reason']}" for skip in plan["skipped"])
    yield from (f"plan moves {move['service']}" for move in plan["moves"])
    interrupting = _plan(lab, REBALANCE_ALLOW_INTERRUPTION="true")
    if "single" not in [skip["service"] for skip in interrupting["skipped"]]:
        yield "REBALANCE_ALLOW_INTERRUPTION lets a single replica move"
    lab.update_node("w2", Labels={"swarmctl.rebalance": "false"})
    if not _plan(lab)["moves"]:
        yield "a node with swarmctl.rebalance=false gets no task"
    lab.update_node("w2", Labels={})


def _memory(lab: Lab, folder: Path) -> Iterator[str]:
    source = MemorySources(lab)
    prometheus = {"REBALANCE_PHASE": "2", "REBALANCE_PROMETHEUS_URL": source.url}
    yield from fields("plan --json", _plan(lab, **prometheus), ENUMS)

    def asks(**env: str) -> str:
        source.asked.clear()
        _plan(lab, **env)
        return "".join(map(repr, source.asked))

    secret = folder / "secret"
    secret.write_text("me:word")
    for name, value, sign in (
        ("REBALANCE_PROMETHEUS_QUERY", "some_query", "some_query"),
        ("REBALANCE_PROMETHEUS_TOKEN_FILE", str(secret), "Bearer me:word"),
        ("REBALANCE_PROMETHEUS_BASIC_AUTH_FILE", str(secret), "Basic bWU6d29yZA=="),
    ):
        if sign in asks(**prometheus, **{name: value}):
            yield f"{name} is read"
    # The other label matches no node.
    unmatched = _plan(lab, **prometheus, REBALANCE_PROMETHEUS_NODE_LABEL="machine")
    if not any("memory_before" in node for node in unmatched["nodes"]):
        yield "REBALANCE_PROMETHEUS_NODE_LABEL is read"

    proxy = MemorySources(lab)
    if not asks(**prometheus, http_proxy=proxy.url) and proxy.asked:
        yield "http_proxy is read"
    if asks(**prometheus, http_proxy=proxy.url, no_proxy=lab.hub.address):
        yield "no_proxy is read"
    # The stand-in answers 501 to CONNECT, and the plan's note on the missing signal says so.
    secure = prometheus | {"REBALANCE_PROMETHEUS_URL": f"https://{lab.hub.address}:9"}
    if "501" in " ".join(_plan(lab, **secure, https_proxy=proxy.url)["notes"]):
        yield "https_proxy is read"

    google = {
        "GCE_METADATA_HOST": (source.address, "/computeMetadata/"),
        "REBALANCE_MONITORING_URL": (f"{source.url}/private", "/private/v3/"),
        "GOOGLE_CLOUD_PROJECT": ("some-project", "/projects/some-project/"),
        "REBALANCE_WORKER_MIG_NAME": ("some-group", "some-group"),
    }
    asked = asks(REBALANCE_PHASE="2", **{name: value for name, (value, _) in google.items()})
    yield from (f"{name} is read" for name, (_, sign) in google.items() if sign in asked)


def _colour(lab: Lab) -> Iterator[str]:
    def coloured(*settings: str) -> bool:
        plan = ["env", "-i", f"DOCKER_HOST=unix://{lab['m1'].socket}", *settings, binary(), "plan"]
        on_a_terminal = "import pty, sys; pty.spawn(sys.argv[1:])"
        shown = lab["m1"].run("/usr/bin/python3", "-c", on_a_terminal, *plan, input="")
        return "\x1b[" in shown.stdout

    for setting in "NO_COLOR=1", "TERM=dumb":
        if coloured() and not coloured(setting):
            yield f"{setting} turns colour off"


def _local_data(lab: Lab) -> Iterator[str]:
    """What each choice does to a service with a volume. Each is named after its label."""
    with lab.only_on("w1"):
        lab.deploy(
            database("data"),
            *(database(f"data-{v}", labels={"swarmctl.local-data": v}) for v in ("keep", "move")),
        )
    for choice in map(str.split, ["", "--local-data keep", "--local-data move"]):
        for one in _plan(lab, "--drain", "w1", *choice)["local_data"]:
            fate = "keeps" if one["kept"] else "moves"
            yield " ".join(["plan --drain", *choice, fate, one["service"]])


def _other_reports(lab: Lab) -> Iterator[str]:
    """Those that need no controller either."""
    for command in "doctor", "plan --shrink", "roll --dry-run --role worker", "top":
        yield from fields(f"{command} --json", _report(lab, *command.split()))


def probe(lab: Lab, folder: Path) -> Iterator[str]:
    _deploy(lab)
    yield from fields("plan --json", _plan(lab), ENUMS)
    yield from fields("plan --json", _plan(lab, REBALANCE_STRATEGY="force-update"), ENUMS[:1])
    yield from fields("plan --drain --json", _plan(lab, "--drain", "w1"), ENUMS[:1])
    yield from _labels(lab)
    yield from _memory(lab, folder)
    yield from _colour(lab)

    # These two give a pass its other reasons for a move.
    spread = service_spec("spread", 2)
    preference = {"Spread": {"SpreadDescriptor": "node.labels.zone"}}
    spread["TaskTemplate"]["Placement"]["Preferences"] = [preference]
    with lab.only_on("w1"):
        lab.deploy(spread, service_spec("reserving", memory=2**24))
    for name in lab.workers:
        lab.update_node(name, Labels={"zone": name})
    yield from fields("plan --json", _plan(lab), ENUMS[:1])
    yield from _local_data(lab)
    yield from _other_reports(lab)
