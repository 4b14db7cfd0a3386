"""Makes a recording readable: names in place of random IDs, and short values on one line."""

import json
from collections.abc import Mapping
from pathlib import Path

from harness import Json

WIDTH = 100


def with_names(recording: Json, names: Mapping[str, str]) -> Json:
    """Each ID in `names` becomes <NAME>, inside the text of labels too."""
    text = json.dumps(recording)
    for identifier, name in names.items():
        text = text.replace(identifier, f"<{name}>")
    return json.loads(text)


def _format(value: Json, indent: str, key: str = "") -> str:
    line = indent + key + json.dumps(value)
    if len(line) < WIDTH or not isinstance(value, (dict, list)):
        return line
    inner = indent + "  "
    if isinstance(value, dict):
        ends, items = "{}", [_format(v, inner, f"{json.dumps(k)}: ") for k, v in value.items()]
    else:
        ends, items = "[]", [_format(item, inner) for item in value]
    return "\n".join([indent + key + ends[0], ",\n".join(items), indent + ends[1]])


def write(path: Path, recording: Json) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(_format(recording, "") + "\n")
