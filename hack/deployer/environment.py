"""Reads and checks envs/NAME.yaml."""

import difflib
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from .commands import ROOT, Failure

# Keys that set a variable of the controller, through compose.yml.
VARIABLES = {
    "gcp_project": "GOOGLE_CLOUD_PROJECT",
    "rebalance_strategy": "REBALANCE_STRATEGY",
    "drain_strategy": "DRAIN_STRATEGY",
    "triggers": "REBALANCE_TRIGGERS",
    "phase": "REBALANCE_PHASE",
    "instance_group": "REBALANCE_WORKER_MIG_NAME",
    "prometheus_url": "REBALANCE_PROMETHEUS_URL",
    "snitch_url": "SWARMCTL_SNITCH_URL",
    "snitch_interval": "SWARMCTL_SNITCH_INTERVAL",
}
# The other keys with one value: its pattern, and that in words. A key left out is empty.
FORMS = {
    "image": (r"([\w.-]+(:\d+)?/)?[a-z0-9][a-z0-9._/-]*", "an image name with no tag"),
    "registry_auth": (r"(true|false)?", "true or false"),
    "docker_gid": (r"\d*", "a number"),
    "memory_limit": (r"(\d+[MG])?", "a size such as 512M"),
    "tokens_from": (r"secret-manager|files|generated", "secret-manager, files or generated"),
    "drain_token": (r"[^-].*", "a secret's name or a path"),
    "rebalance_token": (r"[^-].*", "a secret's name or a path"),
}
KEYS = [*VARIABLES, *FORMS, "managers", "environment"]
PLACEHOLDER = re.compile(r"<[A-Z][A-Z0-9_]*>")
MANAGER = re.compile(r"local|unix:///.+|gcloud://[a-z0-9*-]+|ssh://(\w[\w.-]*@)?[\w\[][\w.:\]-]*")


@dataclass
class Environment:
    path: Path
    managers: list[str]
    settings: dict[str, str]  # Every key of VARIABLES and FORMS.
    extra: dict[str, str]  # Further variables for the controller.

    @property
    def variables(self) -> dict[str, str]:
        return {variable: self.settings[key] for key, variable in VARIABLES.items()}


class _Loader(yaml.BaseLoader):
    """Keeps every value as it was typed, and refuses a key that stands twice."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        keys = [key.value for key, _ in node.value]
        for index, (key, _) in enumerate(node.value):
            if key.value in keys[:index]:
                problem = f"{key.value!r} stands twice"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
        return super().construct_mapping(node, deep)


def _read(path: Path) -> dict[str, Any]:
    try:
        document = yaml.load(path.read_bytes(), _Loader)
    except OSError as error:
        raise Failure(f"cannot read {path}: {error.strerror}") from None
    except yaml.MarkedYAMLError as error:
        # The error's own text quotes the line, which may be the check-in URL.
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise Failure(f"{path}:{line}: {error.problem}") from None
    except yaml.YAMLError:
        raise Failure(f"{path} is not text") from None
    if not isinstance(document, dict):
        raise Failure(f"{path} must be a mapping of keys to values")
    return document


def _problem(key: str, value: object) -> str | None:
    if key not in KEYS:
        nearest = difflib.get_close_matches(key, KEYS, 1)
        return "is not a known key" + "".join(f"; did you mean {name}?" for name in nearest)
    if unfilled := PLACEHOLDER.search(str(value)):
        return f"still holds the placeholder {unfilled[0]}"
    if key == "managers":
        if isinstance(value, list) and value and all(MANAGER.fullmatch(str(m)) for m in value):
            return None
        return "must be a list of local, unix:///PATH, ssh://[USER@]HOST[:PORT] or gcloud://NAME"
    if key == "environment":
        if isinstance(value, dict) and all(
            re.fullmatch(r"[A-Za-z_]\w*", name) and isinstance(text, str)
            for name, text in value.items()
        ):
            return None
        return "must map names of variables to single values"
    if not isinstance(value, str):
        return "must be a single value"
    if key in FORMS and not re.fullmatch(FORMS[key][0], value):
        return f"must be {FORMS[key][1]}"
    return None


def load(name: str, managers: list[str]) -> Environment:
    """`name` may be a path. `managers`, if there are any, replace those in the file."""
    is_path = "/" in name or name.endswith((".yaml", ".yml"))
    path = Path(name) if is_path else ROOT / "envs" / f"{name}.yaml"
    document: dict[str, Any] = dict.fromkeys(KEYS, "") | _read(path)
    document["managers"] = managers or document["managers"]
    document["environment"] = document["environment"] or {}

    problems = {key: _problem(key, value) for key, value in document.items()}
    uses_google = document["tokens_from"] == "secret-manager" or "gcloud://" in str(
        document["managers"]
    )
    if uses_google and not document["gcp_project"]:
        problems["gcp_project"] = "is needed for secret-manager and gcloud://"
    if lines := [f"  {key} {problem}" for key, problem in problems.items() if problem]:
        raise Failure("\n".join([f"{path} is not ready:", *lines]))
    return Environment(
        path=path,
        managers=document["managers"],
        settings={key: document[key] for key in [*VARIABLES, *FORMS]},
        extra=document["environment"],
    )
