"""The workflows' gate, against a stub of GitHub's deployments API."""

import json
import subprocess
from urllib.parse import parse_qsl, urlsplit

import pytest
import yaml
from harness import ROOT
from harness.stub import StubServer

COMMIT, OTHER_COMMIT = "a1b2c3d" + "0" * 33, "e4f5a6b" + "0" * 33


class GitHub:
    def __init__(self, folder):
        self.output = folder / "output"
        self.records = []
        self.failing = None  # The method that gets a 500.
        self.server = StubServer(self.answer)

    def add(self, **record):
        self.records.append(record | {"id": len(self.records), "statuses": []})
        return self.records[-1]

    def answer(self, call):
        url = urlsplit(call.path)
        _, *rest = url.path.removeprefix("/repos/owner/name/").split("/")
        if call.headers["Authorization"] != "Bearer token":
            return 401, {}
        if call.method == self.failing:
            return 500, {}
        items = self.records[int(rest[0])]["statuses"] if rest else self.records
        if call.method == "POST":
            body = json.loads(call.body)
            if rest:
                items.append(body)
                return 201, body
            return 201, self.add(sha=body["ref"], **body)
        query = dict(parse_qsl(url.query))
        size, page = int(query.pop("per_page", 30)), int(query.pop("page", 1))
        newest_first = [item for item in reversed(items) if query.items() <= item.items()]
        return 200, newest_first[(page - 1) * size : page * size]

    def gate(self, command, **env):
        self.output.write_text("")
        defaults = {
            "GITHUB_API_URL": f"http://127.0.0.1:{self.server.port}",
            "GITHUB_SERVER_URL": "https://github.invalid",
            "GITHUB_REPOSITORY": "owner/name",
            "GITHUB_TOKEN": "token",
            "GITHUB_SHA": COMMIT,
            "GITHUB_RUN_ID": "7",
            "GITHUB_TRIGGERING_ACTOR": "the-actor",
            "GITHUB_OUTPUT": self.output,
            "GITHUB_STEP_SUMMARY": self.output.with_name("summary"),
        }
        script = ROOT / ".github/scripts/gate.py"
        return subprocess.run([script, command], env=defaults | env, capture_output=True, text=True)

    def deploy(self, environment, outcome="success", **inputs):
        """Plays the workflow. Returns the gate's refusal, or else the tag that it let through."""
        opened = self.gate("open", ENVIRONMENT=environment, **inputs)
        if opened.returncode != 0:
            assert self.output.read_text() == ""
            return opened.stdout
        outputs = dict(line.split("=") for line in self.output.read_text().splitlines())
        assert self.gate("close", DEPLOYMENT=outputs["deployment"], OUTCOME=outcome).returncode == 0
        return outputs["image_tag"]


@pytest.fixture
def github(tmp_path):
    github = GitHub(tmp_path)
    yield github
    github.server.close()


def test_what_passed_staging_may_go_to_production(github):
    assert github.deploy("staging") == "a1b2c3d"
    github.records[0]["statuses"].append({"state": "inactive"})
    for _ in range(150):
        github.add(sha=COMMIT, environment="staging", task="deploy:swarmctl", payload="")
    assert github.deploy("production", CONFIRM="deploy") == "a1b2c3d"
    assert github.records[-1]["payload"]["skipped_staging_check"] is False


@pytest.mark.parametrize(
    "left, passes",
    [(["inactive"], True), (["failure"], False), (["failure", "inactive"], False), ([], False)],
)
def test_a_staging_run_is_remembered_after_its_old_statuses_are_deleted(github, left, passes):
    github.deploy("staging")
    github.records[0]["statuses"] = [{"state": state} for state in left]
    assert (github.deploy("production", CONFIRM="deploy") == "a1b2c3d") == passes


@pytest.mark.parametrize(
    "staged",
    [
        {"outcome": "failure"},
        {"outcome": "cancelled"},
        {"IMAGE_TAG": "v2"},
        {"GITHUB_SHA": OTHER_COMMIT},
        {"environment": "production", "CONFIRM": "deploy", "SKIP_STAGING_CHECK": "true"},
    ],
    ids=str,
)
def test_nothing_else_counts_as_staged(github, staged):
    github.deploy(**{"environment": "staging", "IMAGE_TAG": "v1"} | staged)
    refusal = github.deploy(
        "production", IMAGE_TAG="v1", CONFIRM="deploy", SKIP_STAGING_CHECK="false"
    )
    assert "has not succeeded on staging" in refusal
    assert len(github.records) == 1


@pytest.mark.parametrize("skip", ["false", "true"])
def test_production_always_needs_the_word(github, skip):
    github.deploy("staging")
    assert "confirm=deploy" in github.deploy("production", CONFIRM="yes", SKIP_STAGING_CHECK=skip)


def test_a_bypass_is_recorded_first_or_refused(github):
    inputs = {"ENVIRONMENT": "production", "CONFIRM": "deploy", "SKIP_STAGING_CHECK": "true"}
    assert "::warning::the-actor skipped" in github.gate("open", **inputs).stdout
    assert github.records[0]["description"] == "the-actor skipped the staging check"
    github.failing = "POST"
    assert github.gate("open", **inputs).returncode == 1


def test_the_gate_stays_shut_when_github_fails(github):
    github.deploy("staging")
    github.failing = "GET"
    assert "GitHub answered 500" in github.deploy("production", CONFIRM="deploy")


@pytest.mark.parametrize("tag", ["v1\n", "v1\ndeployment=0", "-v1", "v 1", "$(id)"])
def test_a_tag_must_be_a_tag(github, tag):
    refusal = github.deploy("staging", IMAGE_TAG=tag)
    assert "is not an image tag" in refusal and refusal.count("\n") == 1


def test_no_workflow_puts_an_expression_into_shell_text():
    workflows = [yaml.safe_load(path.read_text()) for path in ROOT.glob(".github/workflows/*")]
    # A job that calls another workflow has no steps.
    jobs = [job for flow in workflows for job in flow["jobs"].values() if "uses" not in job]
    steps = [step for job in jobs for step in job["steps"]]
    scripts = [step["run"] for step in steps if "run" in step]
    assert scripts and not [script for script in scripts if "${{" in script]
