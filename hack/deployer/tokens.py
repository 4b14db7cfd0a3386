"""Fetches the two tokens, and hands them on without a trace in arguments or on disk."""

import os
import re
import secrets
from pathlib import Path

from .commands import Failure, output, say
from .environment import Environment

KEYS = ("drain_token", "rebalance_token")
WELL_FORMED = re.compile(r"[!-~]{16,4096}")
UNFILLED = re.compile(r"placeholder|change.?me|replace.?(me|with)|^<.*>$", re.IGNORECASE)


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


def _fetch(environment: Environment, key: str) -> str:
    settings = environment.settings
    if settings["tokens_from"] == "secret-manager":
        flags = [f"--secret={settings[key]}", f"--project={settings['gcp_project']}", "--quiet"]
        return output(["gcloud", "secrets", "versions", "access", "latest", *flags])
    return path_of(environment, key).read_text("utf-8-sig", errors="replace").strip()


def fetch(environment: Environment) -> dict[str, str]:
    tokens = {key: _fetch(environment, key) for key in KEYS}
    for key, token in tokens.items():
        source = f"{key} ({environment.settings[key]})"
        if UNFILLED.search(token):
            raise Failure(f"{source} still holds a placeholder; store `openssl rand -hex 32` there")
        if not WELL_FORMED.fullmatch(token):
            raise Failure(f"{source} must be 16 to 4096 ASCII characters, with no space")
    if len(set(tokens.values())) < len(tokens):
        raise Failure("the two tokens must differ, since every worker holds the drain token")
    return tokens


def in_memory(text: str) -> int:
    """A file with no name, which a child that inherits it reads as /dev/fd/N."""
    descriptor = os.memfd_create("swarmctl")
    os.write(descriptor, text.encode())
    return descriptor
