"""The jar builder, on sources small enough to compile in a moment."""

import zipfile

import pytest

from spark_gpu.cli.main import main
from spark_gpu.jar import source_files


@pytest.fixture
def source(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    write(tmp_path / "src/main/scala/A.scala", "class A")
    return tmp_path / "src"


def write(file, text=""):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)


def test_a_jar_is_reused_until_its_source_changes(source, capsys, monkeypatch):
    command = ["jar", "--source", str(source)]
    assert main(command) == 0
    [path] = capsys.readouterr().out.splitlines()
    assert "A.class" in zipfile.ZipFile(path).namelist()

    monkeypatch.setenv("JAVA_HOME", str(source))
    assert main(command) == 0
    assert capsys.readouterr().out == path + "\n"

    write(source / "main/scala/A.scala", "class B")
    assert main(command) == 1
    assert "cannot find Java" in capsys.readouterr().err


def test_strict_makes_a_warning_an_error_and_caches_nothing(source, capsys, tmp_path):
    write(source / "main/scala/A.scala", "import scala.util.Try\nclass A")
    assert main(["jar", "--source", str(source), "--strict"]) == 1
    output = capsys.readouterr()
    assert "Unused import" in output.err
    assert not output.out
    assert not list((tmp_path / "cache").rglob("*.jar"))


def test_a_spark_home_without_spark_is_named(source, capsys, monkeypatch):
    monkeypatch.setenv("SPARK_HOME", str(source))
    assert main(["jar"]) == 1
    assert f"{source}/jars holds no spark-core jar" in capsys.readouterr().err


@pytest.mark.parametrize(
    "version, folder", [((4, 1), "scala"), ((4, 2), "spark-4.2"), ((4, 11), "spark-4.10")]
)
def test_the_newest_shim_that_applies_replaces_its_namesake(source, version, folder):
    for shim in "spark-4.2", "spark-4.10":
        write(source / "main" / shim / "A.scala")
    assert source_files(source, version) == [source / "main" / folder / "A.scala"]
