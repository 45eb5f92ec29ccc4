"""ORC files to scan, and the comparison of those scans with Spark's."""

from contextlib import contextmanager

from integration.harness.compare import same_as_spark
from integration.harness.scans import NOT_ADAPTIVE, PARQUET, scan_metrics
from integration.harness.session import settings


def read(path, schema=None, where="true"):
    def query(spark):
        reader = spark.read.schema(schema) if schema else spark.read
        return reader.orc(str(path)).where(where)

    return query


def as_text(path, schema=None, where="true"):
    """Python cannot hold every value. Spark formats them, so that no kernel is compiled for it."""

    def query(spark):
        frame = read(path, schema, where)(spark)
        texts = [f"hex(string(`{name}`)) AS `{name}`" for name in frame.columns]
        return frame.selectExpr(*texts, "reflect('java.lang.Math', 'abs', 1) AS on_spark")

    return query


def write_by_spark(spark, query, path, **options):
    # Spark 3.5 would refuse the ancient dates of a source that pyarrow wrote.
    conf = {"spark.gpu.enabled": "false", f"{PARQUET}datetimeRebaseModeInRead": "CORRECTED"}
    with settings(spark, conf):
        spark.sql(query).write.options(**options).mode("append").orc(str(path))


def scanned_orc(spark, query, conf=None, by="device", **options):
    """Compares a query that uses the device's scan. `by` says who must have read all the rows."""
    conf = NOT_ADAPTIVE | {"spark.gpu.fallback": "allow"} | (conf or {})
    outcome = same_as_spark(spark, query, conf, on_device=["GpuOrcScan"], **options)
    metrics = scan_metrics(outcome)
    if by:
        assert metrics["numOutputRows"], outcome.error
        assert metrics["sparkRows"] == (metrics["numOutputRows"] if by == "spark" else 0)
    return metrics


@contextmanager
def jvm_zone(spark, name):
    """ORC's reader and writer go by this zone, whatever the session's is."""
    zones = spark._jvm.java.util.TimeZone
    before = zones.getDefault()
    zones.setDefault(zones.getTimeZone(name))
    try:
        yield
    finally:
        zones.setDefault(before)
