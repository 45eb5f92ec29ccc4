import pytest

from spark_gpu.bench.etl.delta import jars_or_leave_out
from spark_gpu.bench.workload import BenchError

pytest.importorskip("pandas")


def work(*names):
    return {engine: {name: name for name in names} for engine in ("spark", "plugin")}


def test_without_jars_the_job_is_left_out(tmp_path, capsys):
    chosen = work("enrich", "delta-merge")
    assert jars_or_leave_out(tmp_path, chosen) == ()
    assert chosen == work("enrich")
    assert "Leaving out delta-merge. To run it, put the jars" in capsys.readouterr().out
    with pytest.raises(BenchError, match="to run delta-merge, put the jars"):
        jars_or_leave_out(tmp_path, work("delta-merge"))


def test_only_its_own_jobs_get_the_jars(tmp_path):
    jar = tmp_path / "jars/delta-spark.jar"
    jar.parent.mkdir()
    jar.touch()
    assert jars_or_leave_out(tmp_path, work("delta-merge")) == (jar,)
    assert jars_or_leave_out(tmp_path, work("enrich")) == ()
