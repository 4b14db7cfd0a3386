"""Compose's own features: our result for some files, against our result for what
`docker compose config` makes of them."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import binary

TOOLS = Path(__file__).parents[2] / "build/tools/bin"
PEER = shutil.which("docker-compose", path=f"{TOOLS}:{os.environ['PATH']}")

BASE = """
services:
  root: {image: "base:${TAG:-none}", user: root, labels: [a=1, b=1], command: [one, two]}
  common:
    extends: root
    env_file: common.env
    environment: {KEPT: base, REPLACED: base}
    ports: ["80:80"]
    cap_add: [NET_ADMIN]
    dns: [192.0.2.1]
    extra_hosts: ["a=192.0.2.8"]
    volumes: [./z:/z, ./old:/a]
    secrets: [key]
    healthcheck: {test: [CMD, old], interval: 5s}
    ulimits: {nofile: {soft: 1, hard: 2}}
    logging: {driver: json-file, options: {max-file: "1"}}
    deploy:
      resources: {limits: {memory: 64M}}
      placement: {constraints: [node.role==worker], preferences: [{spread: node.labels.zone}]}
  unused: {image: x, mem_limit: 1g}
"""
CHILD = """
    labels: {b: 2}
    command: three
    environment: [REPLACED=child]
    ports: ["80:80", "81:80"]
    cap_add: [NET_ADMIN, SYS_TIME]
    dns: [192.0.2.2]
    extra_hosts: ["b=192.0.2.9"]
    volumes: [./new:/a, ./m:/m]
    secrets: [{source: key, target: again, mode: "0400"}]
    healthcheck: {test: [CMD, new]}
    ulimits: {nofile: 9}
    logging: {options: {max-size: 1m}}
    deploy:
      resources: {limits: {cpus: 0.5}}
      placement: {constraints: [node.role==worker], preferences: [{spread: node.labels.zone}]}
secrets: {key: {file: key}}
"""
DATABASE = """
services:
  db:
    image: "db:${TAG:-none}-${FLAVOUR:-none}"
    environment: [FLAVOUR]
    env_file: db.env
    volumes: [./init:/init, data:/data]
    networks: [back]
    secrets: [password]
    configs: [settings]
networks: {back: {internal: true}}
volumes: {data: {}}
secrets: {password: {file: password}}
configs: {settings: {file: settings}}
"""
DATABASE_FILES = {
    "db/compose.yml": DATABASE,
    "db/.env": "TAG=ignored\nFLAVOUR=dotenv",
    "db/db.env": 'QUOTED="a b" # note',
    "db/password": "p",
    "db/settings": "s",
}
PROFILES = """
services:
  web: {image: web, depends_on: {debug: {condition: service_started, required: false}}}
  debug: {image: debug, profiles: [debug, all], networks: [tools], configs: [tool]}
  seed: {extends: debug, profiles: [seed]}
networks: {tools: {}}
configs: {tool: {content: x}}
"""

# Each is the files, and then the options for both programs.
CASES = {
    "extends another file": [
        {
            "stack.yml": "services:\n  web:\n    extends: {file: lib/base.yml, service: common}"
            + CHILD,
            "lib/base.yml": BASE,
            "lib/common.env": "FROM_FILE=lib",
            "key": "k",
        }
    ],
    "extends in one file": [
        {
            "stack.yml": BASE.replace(
                "  unused: {image: x, mem_limit: 1g}", "  web:\n    extends: common"
            )
            + CHILD,
            "common.env": "FROM_FILE=top",
            "key": "k",
        }
    ],
    "extends through three folders": [
        {
            "stack.yml": "services: {web: {extends: {file: a/a.yml, service: a}, env_file: e}}",
            "a/a.yml": "services: {a: {extends: {file: b/b.yml, service: b}, env_file: e}}",
            "a/b/b.yml": "services: {b: {image: b, volumes: [../up:/up], env_file: e}}",
            "e": "TOP=1\nALL=top",
            "a/e": "A=1\nALL=a",
            "a/b/e": "B=1\nALL=b",
        }
    ],
    "extends with reset and override": [
        {
            "stack.yml": """
services:
  a: {image: a, user: a, ports: ["80:80"], environment: {A: 1, B: 1}}
  b: {extends: a, user: !reset null, ports: !override ["81:81"], environment: {A: !reset null}}
"""
        }
    ],
    "extends under a second file": [
        {
            "stack.yml": "services: {a: {image: a, user: a}, b: {extends: a}}",
            "more.yml": "services: {a: {user: later}, b: {hostname: later}}",
        },
        "more.yml",
    ],
    "include": [
        {"stack.yml": "include: [db/compose.yml]\nservices: {web: {image: w, networks: [back]}}"}
        | DATABASE_FILES
    ],
    "include in the long form": [
        {
            "stack.yml": """
include:
  - {path: [elsewhere/db.yml, more.yml], project_directory: db, env_file: [one.env, two.env]}
""",
            "elsewhere/db.yml": DATABASE,
            "more.yml": "services: {db: {user: more, volumes: [./more:/a]}}",
            "one.env": "FLAVOUR=one\nSUFFIX=x",
            "two.env": "FLAVOUR=two${SUFFIX}",
        }
        | DATABASE_FILES
    ],
    "include of includes, one of them twice": [
        {
            "stack.yml": "include: [a/a.yml, b/b.yml]",
            "a/a.yml": "include: [../db/compose.yml]\nservices: {a: {image: a, volumes: [./:/a]}}",
            "b/b.yml": "include: [../db/compose.yml]\nservices: {b: {image: b}}",
        }
        | DATABASE_FILES
    ],
    "include, overridden and extended": [
        {"stack.yml": "include: [db/compose.yml]\nservices: {db: {user: u}, copy: {extends: db}}"}
        | DATABASE_FILES
    ],
    "no profile": [{"stack.yml": PROFILES}],
    "one profile": [{"stack.yml": PROFILES}, "--profile=seed"],
    "an inherited profile": [{"stack.yml": PROFILES}, "--profile=all"],
    "every profile": [{"stack.yml": PROFILES}, "--profile=*"],
    "profiles from a variable": [
        {"stack.yml": PROFILES, "vars": "COMPOSE_PROFILES=seed,debug"},
        "--env-file=vars",
    ],
    "content": [
        {
            "stack.yml": """
services: {web: {image: web, configs: [{source: page, target: /page, mode: "440"}]}}
configs:
  page:
    content: |
      tag ${TAG}, cost $$5
        één
"""
        }
    ],
    "env_file in the long form": [
        {
            "stack.yml": """
services:
  web:
    image: web
    environment: {OWN: own, WINS: environment}
    env_file:
      - plain.env
      - {path: absent.env, required: false}
      - {path: compose.env, required: true}
      - {path: raw.env, format: raw}
""",
            "plain.env": "EARLIER=early\nWINS=file\nLATER=early",
            "compose.env": """# A comment
LATER="a b" # note
export SINGLE='$TAG'
LINES="one\\ntwo"
USES=${EARLIER}-${TAG}-${OWN}-${UNSET:-default}-${UNSET}
TAG
ABSENT
""",
            "raw.env": 'RAW="a b" # $TAG',
        }
    ],
    "other keys": [
        {
            "stack.yml": """
services:
  web:
    image: web
    pull_policy: always
    dns_opt: [ndots:1]
    group_add: [mail]
    ports: [{name: web, target: 80, published: "80", host_ip: 0.0.0.0, protocol: tcp, mode: host}]
    deploy: {x-note: anything}
"""
        }
    ],
}


def comparable(value):
    """Without what the peer only spells out: a secret's usual folder, and empty bind options."""
    if isinstance(value, list):
        return [comparable(item) for item in value]
    if isinstance(value, dict):
        return {k: comparable(v) for k, v in value.items() if (k, v) != ("BindOptions", {})}
    return value.removeprefix("/run/secrets/") if isinstance(value, str) else value


@pytest.mark.skipif(
    not PEER, reason="docker-compose is missing; hack/setup needs micromamba for it"
)
@pytest.mark.parametrize("case", CASES)
def test_we_make_of_the_files_what_we_make_of_the_peers_output(tmp_path, case):
    files, *words = CASES[case]
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    options = [word for word in words if word.startswith("-")]
    names = ["stack.yml", *(word for word in words if word not in options)]

    def run(*command, input=None):
        env = {"TAG": "shell", "HOME": str(tmp_path), "DOCKER_HOST": f"unix://{tmp_path}/absent"}
        result = subprocess.run(
            command, cwd=tmp_path, env=env, input=input, capture_output=True, text=True
        )
        assert result.returncode == 0, result.stderr
        return result.stdout

    flat = run(PEER, "-p", "demo", *(f"--file={name}" for name in names), *options, "config")
    theirs = run(binary(), "stack", "render", "-c", "-", "--profile=*", "demo", input=flat)
    ours = run(binary(), "stack", "render", "-c", ",".join(names), *options, "demo")
    assert json.loads(ours)["services"]
    assert comparable(json.loads(ours)) == comparable(json.loads(theirs))
