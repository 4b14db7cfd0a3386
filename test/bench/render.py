"""`swarmctl stack render` against `docker stack config`, on the same files. Needs no daemon.

Exits 1 if a target is missed.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path
from statistics import median

from harness import ROOT, binary

CASES = Path(os.environ.get("SWARMCTL_STACK_CASES", ROOT.parent / "shared/stack-cases"))
RUNS = 9
HEAD = """\
version: "3.9"
x-defaults: &defaults
  logging: {driver: json-file, options: {max-size: 10m}}
  healthcheck: {test: wget -qO- http://127.0.0.1/, interval: 10s, retries: 3}
networks: {front: {}, back: {internal: true}}
"""
SERVICE = """\
  app{n}:
    <<: *defaults
    image: registry.example/app{n}:${{TAG:-1.0}}
    command: serve --name "app {n}"
    environment: [MODE=production, INDEX={n}, "REGION=${{REGION:-west}}"]
    ports: ["{port}:80"]
    networks: [front, back]
    volumes: ["data{n}:/data", "./static:/static:ro"]
    secrets: [token{n}]
    deploy:
      replicas: 3
      labels: {{team: team{n}}}
      placement: {{constraints: [node.role == worker]}}
      resources: {{limits: {{cpus: "0.5", memory: 256M}}}}
      update_config: {{order: start-first, delay: 5s}}
"""


def generate(folder: Path, count: int) -> Path:
    """Each service has a volume and a secret of its own, so that slow look-ups would show."""
    numbers = range(count)
    path = folder / f"{count}.yml"
    path.write_text(
        HEAD
        + "services:\n"
        + "".join(SERVICE.format(n=n, port=10000 + n) for n in numbers)
        + "volumes:\n"
        + "".join(f"  data{n}:\n" for n in numbers)
        + "secrets:\n"
        + "".join(f"  token{n}: {{external: true}}\n" for n in numbers)
    )
    return path


def seconds(command: list[str], env: Mapping[str, str]) -> float:
    began = time.perf_counter()
    result = subprocess.run(command, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    took = time.perf_counter() - began
    if result.returncode != 0:
        sys.exit(f"{command} failed:\n{result.stderr.decode()}")
    return took


def race(path: Path, env: Mapping[str, str], runs: int) -> tuple[float, float]:
    """The median times of ours and of Docker's, run in turn."""
    ours = [str(binary()), "stack", "render", "-c", str(path), "demo"]
    theirs = ["docker", "stack", "config", "-c", str(path)]
    times = [(seconds(ours, env), seconds(theirs, env)) for _ in range(runs)]
    return median(t[0] for t in times), median(t[1] for t in times)


def main() -> int:
    rows: dict[str, tuple[float, float]] = {}
    with tempfile.TemporaryDirectory() as scratch:
        env = {
            "PATH": os.environ["PATH"],
            "DOCKER_CONFIG": scratch,
            "DOCKER_HOST": f"unix://{scratch}/absent.sock",
        }
        usage = subprocess.run(
            ["docker", "stack", "config", "--help"], env=env, capture_output=True
        )
        if b"--compose-file" not in usage.stdout:
            sys.exit("this suite needs `docker stack config`, from Docker CLI 23 or later")
        for count in 1, 100, 1000:
            rows[f"{count} generated"] = race(generate(Path(scratch), count), env, RUNS)
        public = []
        for expected in sorted(CASES.glob("*/*/expected.json")):
            variables = json.loads(expected.with_name("variables.json").read_text())
            public.append(race(expected.with_name("stack.yml"), variables | env, 1))
        if public:
            rows[f"{len(public)} public files"] = sum(t[0] for t in public), sum(
                t[1] for t in public
            )

    print(f"{'services':<18}{'render ms':>11}{'docker ms':>11}{'ratio':>8}")
    for name, (ours, theirs) in rows.items():
        print(f"{name:<18}{ours * 1000:>11.1f}{theirs * 1000:>11.1f}{ours / theirs:>8.2f}")
    # Start-up is taken off, since it would hide a worse than linear cost.
    start, hundred, thousand = (rows[f"{count} generated"][0] for count in (1, 100, 1000))
    growth = ((thousand - start) / 999) / ((hundred - start) / 99)
    print(f"time for each service at 1000, over that at 100: {growth:.2f} (target: at most 1.5)")
    return 0 if growth <= 1.5 and all(ours <= theirs for ours, theirs in rows.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
