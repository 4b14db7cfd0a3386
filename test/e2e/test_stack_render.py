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
        ("apply -c app/stack.yml --atomic --detach demo", 2, "--atomic"),
        ("rm demo", 1, "absent.sock"),
        ("status", 1, "absent.sock"),
        ("history demo", 1, "absent.sock"),
        ("rollback demo", 1, "absent.sock"),
        ("rollback --to 0 demo", 2, "--to"),
    ],
)
def test_exit_codes(swarmctl, arguments, status, cause):
    result = swarmctl(*arguments.split())
    assert (result.returncode, result.stdout) == (status, "")
    assert cause in result.stderr
    result = swarmctl(*arguments.split(), "--json")
    assert result.returncode == status
    assert cause in "".join(json.loads(result.stdout)["errors"])


@pytest.mark.parametrize(
    "keys", ["image: app:${TAG:-latest}", "image: app:${TAG:?}", "image: app, environment: [TAG]"]
)
def test_a_dotenv_that_would_matter_is_named(swarmctl, tmp_path, keys):
    keys = keys.replace("app:$", "'app:$").replace("}", "}'")
    (tmp_path / "app/stack.yml").write_text(f"services: {{web: {{{keys}}}}}")
    (tmp_path / "app/.env").write_text("WHO=dotenv\nOTHER=1\n")
    assert "--env-file" not in swarmctl("render", "-c", "app/stack.yml", "demo").stderr
    (tmp_path / "app/.env").write_text("TAG=hunter2\n")
    said = swarmctl("render", "-c", "app/stack.yml", "demo").stderr
    assert "sets TAG; to use it, add --env-file app/.env" in said and "hunter2" not in said
    assert swarmctl("render", "-c", "app/stack.yml", "--env-file", "app/.env", "demo").stderr == ""


def test_render_prints_nothing_that_a_terminal_would_obey(swarmctl):
    label = "a\x1b\x7f\x9b\u202e\u2066é"
    manifest = {"services": {"web": {"image": "app", "labels": {label: label}, "x": label}}}
    refused = swarmctl(
        "render", "--json", "-c", "-", "demo", input=json.dumps(manifest | {label: 1})
    )
    del manifest["services"]["web"]["x"]
    printed = swarmctl("render", "-c", "-", "demo", input=json.dumps(manifest)).stdout
    assert (printed + refused.stdout + refused.stderr).replace("\n", "").isprintable()
    container = json.loads(printed)["services"][0]["TaskTemplate"]["ContainerSpec"]
    assert container["Labels"][label] == label


@pytest.mark.parametrize("kind, limit", [("secrets", 500 * 1024), ("configs", 1000 * 1024)])
def test_render_refuses_data_at_swarms_limit(swarmctl, tmp_path, kind, limit):
    for size, status in (limit - 1, 0), (limit, 1):
        (tmp_path / "data").write_text("x" * size)
        result = swarmctl("render", "-c", "-", "demo", input=f"{kind}: {{a: {{file: data}}}}")
        assert result.returncode == status
    assert f"is {limit} bytes" in result.stderr
