"""IPython, if the user is in it. It is no dependency of the package."""

from __future__ import annotations

import sys
from typing import Any


def running_shell() -> Any:
    ipython = sys.modules.get("IPython")
    return ipython and ipython.get_ipython()


def show(text: str, html: str) -> None:
    """The notebook's front end picks the form that it can draw."""
    if shell := running_shell():
        shell.display_pub.publish({"text/plain": text, "text/html": html})
    else:
        print(text)
