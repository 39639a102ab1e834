"""Hashes that identify settings and files by their content."""

import dataclasses
import hashlib
import json
from typing import Any


def digest(*parts: Any) -> str:
    """A hash of the canonical JSON of `parts`."""
    text = json.dumps(parts, sort_keys=True, default=without_defaults)
    return digest_bytes(text.encode())


def digest_bytes(content: Any) -> str:
    return hashlib.sha256(content).hexdigest()[:24]


def without_defaults(settings: Any) -> dict[str, Any]:
    """A dataclass's fields, less those at their defaults, so that a new option changes no hash."""
    return {
        field.name: value
        for field in dataclasses.fields(settings)
        if (value := getattr(settings, field.name)) != field.default
    }
