"""Files through which a test tells faulty_worker.py what to do, and learns what it did."""

import os
import shlex
import sys
from contextlib import suppress
from pathlib import Path

ROOT = Path(__file__).parents[2]


class Orders:
    def __init__(self, folder):
        self.folder = folder

    def interpreter(self):
        """A value for spark.gpu.python."""
        paths = os.pathsep.join([str(ROOT), *filter(None, [os.environ.get("PYTHONPATH")])])
        command = [sys.executable, "-m", "integration.faults.faulty_worker", str(self.folder)]
        script = self.folder / "python"
        script.write_text(
            f'#!/bin/sh\nPYTHONPATH={shlex.quote(paths)} exec {shlex.join(command)} "$@"\n'
        )
        script.chmod(0o700)
        return str(script)

    def give(self, point, action, after=0, always=False):
        """The worker passes the point `after` times, and the next time acts."""
        if always:
            self.publish(f"{point}.always", action)
            return
        # The worker takes the lowest number first, so the action is the first to be written.
        for turn in range(after, -1, -1):
            self.publish(f"{point}.{turn}", action if turn == after else "")

    def take(self, point):
        for order in sorted(self.folder.glob(f"{point}.*")):
            with suppress(FileNotFoundError):
                action = order.read_text()
                if order.suffix != ".always":
                    order.unlink()
                if action:
                    with (self.folder / "obeyed").open("a") as journal:
                        print(os.getpid(), file=journal)
                return action
        return None

    def obeyed_by(self):
        """The worker's process id, for each time that one has acted."""
        journal = self.folder / "obeyed"
        return [int(pid) for pid in journal.read_text().split()] if journal.exists() else []

    def withdraw(self):
        for file in [*self.folder.glob("*.*"), self.folder / "obeyed"]:
            file.unlink(missing_ok=True)

    def publish(self, name, text):
        draft = self.folder / f"draft-{os.getpid()}"
        draft.write_text(text)
        draft.rename(self.folder / name)
