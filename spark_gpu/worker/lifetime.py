"""Ends the worker at once, together with the compilers and kernel processes that it started."""

from __future__ import annotations

import os
import signal
from typing import NoReturn

LOST_DEVICE = 70


def lead_own_group() -> None:
    """Also keeps away the Ctrl-C with which a Spark shell cancels a job."""
    if os.getpgrp() != os.getpid():
        os.setpgrp()
    # Children would inherit SIG_IGN, but a handler stays behind.
    signal.signal(signal.SIGHUP, lambda *_: None)


def exit_now(status: int) -> NoReturn:
    """Not sys.exit, which would wait for running kernels."""
    if os.getpgrp() == os.getpid():
        os.killpg(0, signal.SIGHUP)
    os._exit(status)
