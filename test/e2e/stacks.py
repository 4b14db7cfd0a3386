"""What the tests of `swarmctl stack` share."""

import json
import os
import subprocess
from collections.abc import Callable
from pathlib import Path

from harness import IMAGE, Json, Lab, Proxy, binary
from harness.proxy import Request

Finished = subprocess.CompletedProcess[str]
NAMESPACE = "com.docker.stack.namespace"


def service(script: str = "", deploy: Json = None, **keys: Json) -> Json:
    """A service that runs `script`, then idles. Swarm watches each update of it for a second."""
    return {
        "image": IMAGE,
        "init": True,
        "command": ["sh", "-c", f"{script}\nexec sleep 3600"],
        "deploy": {"update_config": {"monitor": "1s", "parallelism": 0}} | (deploy or {}),
    } | keys


def job(script: str, **keys: Json) -> Json:
    """A job that runs `script` once, and is not tried again."""
    deploy = {"mode": "replicated-job", "restart_policy": {"condition": "none"}}
    return {"image": IMAGE, "command": ["sh", "-c", script], "deploy": deploy} | keys


class Stack:
    """A folder with a stack file. swarmctl reaches the Engine through a recording proxy."""

    def __init__(self, lab: Lab, name: str, folder: Path, through: str = "m1") -> None:
        self.lab = lab
        self.name = name
        self.folder = folder
        self.file = folder / "stack.yml"
        self.proxy = Proxy(lab.dir / f"{name}-{through}.sock", lab[through].socket)
        self.env = {k: v for k, v in os.environ.items() if not k.startswith("DOCKER_")} | {
            "DOCKER_HOST": f"unix://{self.proxy.path}",
            "DOCKER_CONFIG": str(folder / "docker"),
        }
        self.writes: list[str] = []  # Those of the last command.

    def write(self, services: Json, **sections: Json) -> None:
        self.file.write_text(json.dumps({"version": "3.9", "services": services} | sections))

    def command(self, verb: str, *options: str) -> list[str]:
        files = [] if verb in ("rm", "history", "rollback", "status") else ["-c", str(self.file)]
        return [str(binary()), "stack", verb, *files, *options, self.name]

    def run(self, verb: str, *options: str, status: int = 0) -> Finished:
        before = len(self.proxy.writes)
        result = subprocess.run(
            self.command(verb, *options), env=self.env, capture_output=True, text=True, timeout=400
        )
        self.writes = [f"{write.method} {write.path}" for write in self.proxy.writes[before:]]
        assert result.returncode == status, result.stdout + result.stderr
        return result

    def apply(self, *options: str, status: int = 0) -> Finished:
        timeout = [] if "--timeout" in options else ["--timeout", "3m"]
        return self.run("apply", *timeout, *options, status=status)

    def report(self, verb: str, *options: str, status: int = 0) -> Json:
        return json.loads(self.run(verb, "--json", *options, status=status).stdout)

    def history(self) -> list[str]:
        """Each revision's cause and outcome."""
        return [f"{one['cause']} {one['outcome']}" for one in self.report("history")["revisions"]]

    def interrupt(self, at: Callable[[Request], object], verb: str, *options: str) -> None:
        """Kills the command once Swarm has carried out the first request that matches."""
        hold = self.proxy.hold(at)
        with subprocess.Popen(self.command(verb, *options), env=self.env) as process:
            hold.wait()
            process.kill()
        hold.cut()

    def specs(self) -> Json:
        return {item["Spec"]["Name"]: item["Spec"] for item in self.objects("services")}

    def assert_settled(self, *options: str) -> None:
        """diff finds nothing, and apply writes nothing."""
        self.run("diff", *options)
        self.apply(*options)
        assert self.writes == []

    def docker(self, *arguments: object, input: str | None = None) -> str:
        config = ["--config", self.env["DOCKER_CONFIG"]]
        return self.lab["m1"].docker(*config, *arguments, input=input)

    def objects(self, kind: str) -> list[Json]:
        return list(self.lab.api.get(f"/{kind}", filters={"label": [f"{NAMESPACE}={self.name}"]}))

    def names(self, kind: str) -> list[str]:
        """Without the stack's prefix."""
        names = (item.get("Spec", item)["Name"] for item in self.objects(kind))
        return sorted(name.removeprefix(f"{self.name}_") for name in names)

    def spec(self, key: str) -> Json:
        return self.lab.service(f"{self.name}_{key}")["Spec"]

    def edit(self, key: str, change: Callable[[Json], object]) -> None:
        """Updates a service behind swarmctl's back."""
        self.lab.update_service(f"{self.name}_{key}", change)

    def scale(self, key: str, replicas: int) -> None:
        self.edit(key, lambda spec: spec["Mode"]["Replicated"].update(Replicas=replicas))

    def running(self, key: str) -> set[str]:
        return {task["ID"] for task in self.lab.tasks(f"{self.name}_{key}")}

    def read(self, key: str, path: str) -> str:
        """A file in one of the service's containers."""
        task = self.lab.tasks(f"{self.name}_{key}")[0]
        container = task["Status"]["ContainerStatus"]["ContainerID"]
        return self.lab[task["Hostname"]].docker("exec", container, "cat", path)


def with_data(stack: Stack, config: str = "one", secret: str = "first-password") -> Json:
    (stack.folder / "config").write_text(config)
    (stack.folder / "secret").write_text(secret)
    return {"configs": {"c": {"file": "config"}}, "secrets": {"s": {"file": "secret"}}}
