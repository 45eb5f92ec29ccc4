"""Files to scan, queries that scan them, and what the scans have counted."""

import re
from collections import Counter

import pyarrow as pa
import pyarrow.parquet as pq

NOT_ADAPTIVE = {"spark.sql.adaptive.enabled": "false"}
PARQUET = "spark.sql.parquet."


def read(path, schema=None, where="true", **options):
    def query(spark):
        reader = spark.read.schema(schema) if schema else spark.read
        return reader.options(**options).parquet(str(path)).where(where)

    return query


def write(path, columns, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path, **options)
    return path


def scan_metrics(outcome):
    """Summed over the scans of a plan that is not adaptive, Spark's or the device's."""
    total = Counter()
    leaves = outcome.frame._jdf.queryExecution().executedPlan().collectLeaves()
    for at in range(leaves.size()):
        # As text, since a call to the JVM for each metric would take most of these tests' time.
        text = leaves.apply(at).metrics().toString()
        for name, value in re.findall(r"(\w+) -> SQLMetric\(.*?value: (-?\d+)\)", text):
            total[name] += max(0, int(value))
    return total
