"""Compiles the bridge against the installed Spark, with the Scala compiler that Spark ships."""

from __future__ import annotations

import fcntl
import hashlib
import importlib.util
import os
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
from contextlib import suppress
from pathlib import Path

import spark_gpu
from spark_gpu._resources import resource

_OPTIONS = ("-encoding", "UTF-8")
_STRICT_OPTIONS = ("-deprecation", "-feature", "-unchecked", "-Xlint", "-Xfatal-warnings")
# The compiler runs for seconds, so the JVM's optimising tier would never repay its cost.
_JAVA_OPTIONS = ("-Xss8m", "-Xmx1g", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC")


class BuildError(Exception):
    """The bridge cannot be built. The message says why."""


def build_jar(source: Path | None = None, *, strict: bool = False) -> Path:
    """The bridge's jar, built unless it is cached. With `strict`, a warning is an error."""
    source = source or resource("jvm-bridge") / "src"
    jars = spark_jars()
    version = spark_version(jars)
    files = {file: file.read_bytes() for file in source_files(source, version)}
    options = _OPTIONS + (_STRICT_OPTIONS if strict else ())
    # The worker must be of this version, and this interpreter is known to have it.
    stamp = f"{spark_gpu.__version__}\n{sys.executable}\n"

    digest = hashlib.sha256(repr((stamp, options)).encode())
    for library in sorted(jars.glob("*.jar")):
        digest.update(f"{library.name} {library.stat().st_size}\n".encode())
    for file, text in files.items():
        digest.update(f"{file.relative_to(source)}\n".encode() + text)
    name = f"spark-gpu-{spark_gpu.__version__}-spark{version[0]}.{version[1]}"
    jar = _cache_folder() / f"{name}-{digest.hexdigest()[:16]}.jar"

    if zipfile.is_zipfile(jar):
        return jar
    try:
        jar.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with jar.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not zipfile.is_zipfile(jar):
                _build(jar, files, jars, options, stamp)
    except OSError as error:
        raise BuildError(
            f"cannot write the bridge to {jar.parent}: {error}. "
            "Set XDG_CACHE_HOME to a folder that you can write to."
        ) from error
    return jar


def spark_jars() -> Path:
    """The jars of SPARK_HOME, or else of the installed pyspark."""
    if home := os.environ.get("SPARK_HOME"):
        return Path(home) / "jars"
    package = importlib.util.find_spec("pyspark")
    if package is None or package.origin is None:
        raise BuildError("cannot find Spark. Set SPARK_HOME, or run `pip install pyspark`.")
    return Path(package.origin).parent / "jars"


def spark_version(jars: Path) -> tuple[int, int]:
    for jar in jars.glob("spark-core_*.jar"):
        if match := re.match(r"spark-core_[\d.]+-(\d+)\.(\d+)", jar.name):
            return int(match[1]), int(match[2])
    # A vendor may rename the jars.
    for jar in filter(zipfile.is_zipfile, jars.glob("*.jar")):
        with zipfile.ZipFile(jar) as archive, suppress(KeyError):
            facts = archive.read("spark-version-info.properties")
            if found := re.search(rb"^version=(\d+)\.(\d+)", facts, re.MULTILINE):
                return int(found[1]), int(found[2])
    raise BuildError(f"{jars} holds no spark-core jar. Set SPARK_HOME to an installed Spark.")


def source_files(source: Path, version: tuple[int, int]) -> list[Path]:
    """`main/scala`, in which a file of `main/spark-X.Y` replaces its namesake from Spark X.Y on."""
    shims = {
        tuple(int(part) for part in folder.name.removeprefix("spark-").split(".")): folder
        for folder in source.glob("main/spark-*")
    }
    folders = [source / "main" / "scala", *(shims[v] for v in sorted(shims) if v <= version)]
    files = {file.relative_to(root): file for root in folders for file in root.rglob("*.scala")}
    if not files:
        raise BuildError(f"{folders[0]} holds no Scala source.")
    return sorted(files.values())


def _cache_folder() -> Path:
    cache = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(cache).absolute() / "spark-gpu" / "jars"


def find_java() -> str:
    home = os.environ.get("JAVA_HOME")
    java = shutil.which(Path(home) / "bin" / "java" if home else "java")
    if java is None:
        raise BuildError("cannot find Java. Install Java 17 or later, and check JAVA_HOME.")
    return str(Path(java).absolute())


def _build(
    jar: Path, files: dict[Path, bytes], jars: Path, options: tuple[str, ...], stamp: str
) -> None:
    with tempfile.TemporaryDirectory(dir=jar.parent) as scratch:
        # The jar's name is a digest of these bytes, whatever an editor does to the files meanwhile.
        root = os.path.commonpath([file.parent for file in files])
        names = [file.relative_to(root) for file in files]
        for name, text in zip(names, files.values(), strict=True):
            (scratch / name).parent.mkdir(parents=True, exist_ok=True)
            (scratch / name).write_bytes(text)

        unfinished = Path(scratch) / jar.name
        java = [find_java(), *_JAVA_OPTIONS, "-cp", jars.absolute() / "*"]
        scalac = ["scala.tools.nsc.Main", "-usejavacp", *options, "-d", unfinished, *names]
        command = [str(word) for word in java + scalac]
        result = subprocess.run(command, cwd=scratch, capture_output=True, text=True)
        if result.returncode != 0:
            raise BuildError(
                f"the bridge does not compile against {jars}:\n{result.stdout}{result.stderr}"
            )
        with zipfile.ZipFile(unfinished, "a") as archive:
            archive.writestr("sparkgpu/build.txt", stamp)
        unfinished.replace(jar)
