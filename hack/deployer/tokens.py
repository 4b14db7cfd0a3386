"""Fetches the two tokens from where an environment keeps them."""

import os
import secrets
from pathlib import Path

from .commands import Failure, output, say
from .environment import Environment

KEYS = ("drain_token", "rebalance_token")


def path_of(environment: Environment, key: str) -> Path:
    return environment.path.parent / Path(environment.settings[key]).expanduser()


def generate_missing(environment: Environment, deployed: bool) -> None:
    for key in KEYS:
        path = path_of(environment, key)
        if path.exists():
            continue
        if deployed:
            raise Failure(
                f"{path} is missing, but swarmctl is deployed and its tokens are in use. Copy the "
                "file from where it was deployed, or write a new token there to rotate it"
            )
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
            print(secrets.token_hex(32), file=file)
        say(f"Generated {path}")


def fetch(environment: Environment, key: str) -> str:
    settings = environment.settings
    if settings["tokens_from"] == "secret-manager":
        flags = [f"--secret={settings[key]}", f"--project={settings['gcp_project']}", "--quiet"]
        return output(["gcloud", "secrets", "versions", "access", "latest", *flags])
    return path_of(environment, key).read_text("utf-8-sig", errors="replace").strip()
