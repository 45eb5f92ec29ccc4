"""Brings the plan of an older capture up to what today's bridge sends."""

from __future__ import annotations

import re
from typing import Any

from spark_gpu.plan.environment import JvmFacts

_RENAMED = {"version": "java", "upper": "java_upper", "zones": "zone_directory"}


def migrated(fragment: dict[str, Any]) -> dict[str, Any]:
    """The first captures hold the JVM's facts as text among the settings, as in `jvm.spark`."""
    if files := fragment.get("files"):
        # A replay encodes no file, so it needs nothing in place of these.
        kept = {key: value for key, value in files.items() if key not in ("footer", "int96")}
        fragment = fragment | {"files": kept}
    if "jvm" in fragment:
        return fragment
    settings: dict[str, str] = {}
    facts: dict[str, Any] = vars(JvmFacts.assumed())
    for key, text in fragment["settings"].items():
        name = key.removeprefix("jvm.")
        if name == key:
            settings[key] = text
        elif name == "spark":
            facts["spark_major"], facts["spark_minor"] = map(int, text.split("."))
        elif name.startswith("zone."):
            facts.setdefault("time_zones", {})[name.removeprefix("zone.")] = text
        else:
            name = _RENAMED.get(name) or re.sub("(?=[A-Z])", "_", name).lower()
            is_probe = isinstance(facts.get(name), bool)
            facts[name] = text == "true" if is_probe else int(text) if name == "java" else text
    return fragment | {"settings": settings, "jvm": facts}
