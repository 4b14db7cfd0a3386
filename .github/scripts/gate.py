#!/usr/bin/python3
"""The gate in front of a deployment, kept in GitHub's record of deployments.

    gate.py open     Refuse, or record the attempt and set the outputs image_tag and deployment.
    gate.py close    Record how that attempt ended.

All input comes from the environment: the workflow's inputs in capitals, and GitHub's own.
"""

import itertools
import json
import os
import re
import sys
from collections.abc import Iterator
from typing import Any
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import Request, urlopen

# Tells our records, which name the image, from those that GitHub makes for every job.
TASK = "deploy:swarmctl"
PAGE = 100
env = os.environ


class Refused(Exception):
    pass


def call(path: str, body: object = None) -> Any:
    request = Request(
        f"{env['GITHUB_API_URL']}/repos/{env['GITHUB_REPOSITORY']}/{path}",
        None if body is None else json.dumps(body).encode(),
        {
            "Accept": "application/vnd.github+json",
            "Authorization": f"Bearer {env['GITHUB_TOKEN']}",
            "Content-Type": "application/json",
        },
    )
    try:
        with urlopen(request, timeout=30) as reply:
            return json.load(reply)
    except HTTPError as error:
        raise Refused(f"GitHub answered {error.code} for {path}") from None
    except (OSError, ValueError) as error:
        raise Refused(f"GitHub gave no usable answer for {path}: {error}") from None


def every(path: str, **query: str) -> Iterator[Any]:
    for page in itertools.count(1):
        items = call(f"{path}?{urlencode({**query, 'per_page': PAGE, 'page': page})}")
        yield from items
        if len(items) < PAGE:
            return


def succeeded(states: set[str]) -> bool:
    """A later deployment adds "inactive" to one that succeeded, and to no other. GitHub deletes the
    superseded "success" after 90 days, so "inactive" is then all that is left of it."""
    return "success" in states or states == {"inactive"}


def passed_staging(commit: str, tag: str) -> bool:
    return any(
        succeeded({status["state"] for status in every(f"deployments/{record['id']}/statuses")})
        for record in every("deployments", sha=commit, environment="staging", task=TASK)
        if isinstance(record["payload"], dict) and record["payload"].get("image_tag") == tag
    )


def append(variable: str, line: str) -> None:
    with open(env[variable], "a") as file:
        print(line, file=file)


def open_gate() -> None:
    target, commit = env["ENVIRONMENT"], env["GITHUB_SHA"]
    tag = env.get("IMAGE_TAG") or commit[:7]
    # On a re-run, GITHUB_ACTOR is still whoever started the first attempt.
    actor = env["GITHUB_TRIGGERING_ACTOR"]
    if target not in ("staging", "production"):
        raise Refused(f"the environment must be staging or production, not {target!r}")
    if not re.fullmatch(r"\w[\w.-]{0,127}", tag, re.ASCII):
        raise Refused(f"{tag!r} is not an image tag")

    skipped = target == "production" and env.get("SKIP_STAGING_CHECK") == "true"
    if target == "production":
        if env.get("CONFIRM") != "deploy":
            raise Refused("production needs confirm=deploy")
        if not skipped and not passed_staging(commit, tag):
            raise Refused(f"commit {commit[:7]} with image tag {tag} has not succeeded on staging")

    summary = f"{actor} skipped the staging check" if skipped else f"Requested by {actor}"
    # Written before anything is deployed, so that no bypass goes unrecorded.
    record = call(
        "deployments",
        {
            "ref": commit,
            "task": TASK,
            "environment": target,
            "description": summary,
            "payload": {"image_tag": tag, "actor": actor, "skipped_staging_check": skipped},
            "auto_merge": False,
            "required_contexts": [],
        },
    )
    print(f"::warning::{summary}" if skipped else summary)
    append("GITHUB_STEP_SUMMARY", f"`{tag}` to {target}, from {commit}. {summary}.")
    append("GITHUB_OUTPUT", f"image_tag={tag}\ndeployment={record['id']}")


def close_gate() -> None:
    run = f"{env['GITHUB_SERVER_URL']}/{env['GITHUB_REPOSITORY']}/actions/runs/"
    status = {
        "state": "success" if env["OUTCOME"] == "success" else "failure",
        "log_url": run + env["GITHUB_RUN_ID"],
    }
    call(f"deployments/{env['DEPLOYMENT']}/statuses", status)


def main() -> int:
    command = {"open": open_gate, "close": close_gate}.get(" ".join(sys.argv[1:]))
    if not command:
        print(__doc__, file=sys.stderr)
        return 2
    try:
        command()
    except Refused as error:
        print(f"::error::{error}")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
