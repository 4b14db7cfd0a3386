"""The command line of `swarmctl stack`, as far as it needs no daemon."""

import json
import subprocess

import pytest
from harness import binary

BASE = """\
services:
  web:
    image: app:${TAG}
    user: ${WHO}
    volumes: [./site:/site]
configs:
  page: {file: page}
secrets:
  token: {environment: TOKEN}
"""


@pytest.fixture
def swarmctl(tmp_path):
    (tmp_path / "app").mkdir()
    (tmp_path / "app/stack.yml").write_text(BASE)
    (tmp_path / "app/page").write_text("hello")
    (tmp_path / "vars").write_bytes(b"\xef\xbb\xbfTAG=1\r\nWHO=file\r\nTOKEN='hunter2'")
    env = {"DOCKER_HOST": f"unix://{tmp_path}/absent.sock", "WHO": "shell"}

    def run(*arguments, input=""):
        command = [binary(), "stack", *arguments]
        return subprocess.run(
            command, cwd=tmp_path, env=env, input=input, capture_output=True, text=True
        )

    return run


def test_render_merges_files_and_leaves_secret_data_out(swarmctl, tmp_path):
    files = "-c", "app/stack.yml", "-c", "-", "--env-file", "vars"
    result = swarmctl("render", *files, "demo", input="services: {web: {tmpfs: /t, hostname: h}}")
    assert result.returncode == 0, result.stderr
    assert result.stderr.startswith("warning: (standard input):1: services.web.tmpfs: ")
    stack = json.loads(result.stdout)
    assert list(stack) == ["services", "networks", "configs", "secrets", "external_networks"]
    container = stack["services"][0]["TaskTemplate"]["ContainerSpec"]
    assert [container[key] for key in ("Image", "User", "Hostname")] == ["app:1", "shell", "h"]
    assert container["Mounts"][0]["Source"] == f"{tmp_path.resolve()}/app/site"
    assert stack["configs"][0]["Data"] == "aGVsbG8="
    assert list(stack["secrets"][0]) == ["Name", "Labels"]


@pytest.mark.parametrize(
    "arguments, status, cause",
    [
        ("render demo", 2, "--compose-file"),
        ("render -c absent.yml demo", 1, "absent.yml"),
        ("render -c app/stack.yml demo", 1, "TOKEN"),
        ("diff -c app/stack.yml --env-file vars demo", 2, "absent.sock"),
        ("apply -c app/stack.yml --env-file vars demo", 1, "absent.sock"),
        ("apply -c app/stack.yml --timeout 5 demo", 2, "duration"),
        ("rm demo", 1, "absent.sock"),
    ],
)
def test_exit_codes(swarmctl, arguments, status, cause):
    result = swarmctl(*arguments.split())
    assert (result.returncode, result.stdout) == (status, "")
    assert cause in result.stderr
