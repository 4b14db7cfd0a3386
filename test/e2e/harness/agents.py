"""`swarmctl agent` on a lab's workers, and a cluster in which one of them is hot."""

from pathlib import Path

from .controller import DRAIN_TOKEN, binary
from .lab import Host, Lab
from .memory import MIB, bytes_held
from .services import NO_SOAK, service_spec
from .wait import wait_for

HEAVY_MIB = 96
LIGHT_MIB = 12


def agent_command(host: Host, *arguments: object, **env: str) -> list[object]:
    """The nodes share one kernel, so each agent is told which cgroup is its node's."""
    token = host.lab.dir / "agent_token"
    if not token.exists():
        token.write_text(DRAIN_TOKEN)
    env = {
        "SWARMCTL_AGENT_CGROUP_PARENT": f"swarmctl-lab.{host.lab.name}/{host.name}",
        "SWARMCTL_DRAIN_TOKEN_FILE": str(token),
        "SWARMCTL_MANAGERS": ",".join(host.lab[name].address for name in host.lab.managers),
    } | env
    variables = [f"{name}={value}" for name, value in env.items()]
    return ["env", "-i", *variables, binary(), "agent", *arguments]


def start_agents(lab: Lab, folder: Path) -> None:
    for name in lab.workers:
        command = agent_command(lab[name], SWARMCTL_AGENT_INTERVAL="1s")
        lab[name].spawn(*command, log=folder / f"agent-{name}")


def holding(mebibytes: int) -> str:
    """A `script`. dd blocks with its buffer full."""
    return f"dd if=/dev/zero bs={mebibytes}M count=1 | sleep inf &"


def deploy_hot_worker(lab: Lab) -> None:
    """w1 and w2 have eight light tasks each, and w1 a heavy one too. w3 has none."""
    with lab.only_on("w1"):
        lab.deploy(
            service_spec("heavy", script=holding(HEAVY_MIB), labels=NO_SOAK, start_first=True)
        )
    with lab.only_on("w1", "w2"):
        lab.deploy(
            *(
                service_spec(f"light{n}", 2, script=holding(LIGHT_MIB), labels=NO_SOAK)
                for n in range(8)
            )
        )
    wait_for("the memory to be taken", lambda: bytes_held(lab["w1"]) >= 2 * HEAVY_MIB * MIB)


def threshold(lab: Lab) -> str:
    """The default variance threshold, for nodes that are deemed to have 400 MiB. Each reports the
    whole machine's memory as its own."""
    real = lab.nodes()["w1"]["Description"]["Resources"]["MemoryBytes"]
    return f"{25 * (400 * MIB / real) ** 2:.12f}"
