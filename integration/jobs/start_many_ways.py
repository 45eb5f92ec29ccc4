"""Run by test_startup.py under spark-submit with no flags. One JVM serves every attempt."""

import json
import sys
from pathlib import Path

from py4j.protocol import Py4JJavaError
from pyspark import SparkContext
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

import spark_gpu
from integration.harness import BASE_CONF, new_builder, plan_nodes, run_query
from integration.harness.processes import jvm_pid, workers_of


def failure_of(conf):
    try:
        new_builder(conf).getOrCreate().stop()
    except Py4JJavaError as error:
        return error.java_exception.getMessage()
    except PySparkException as error:
        return str(error)
    return None


def too_late():
    plain = SparkSession.Builder().config(map=BASE_CONF).getOrCreate()
    try:
        new_builder()
    except RuntimeError as error:
        return str(error)
    finally:
        plain.stop()


attempts, report_path = json.loads(sys.argv[1]), Path(sys.argv[2])
report = {name: failure_of(conf) for name, conf in attempts.items()}
report["too late"] = too_late()
jvm = jvm_pid(SparkContext._jvm)
report["workers after failures"] = workers_of(jvm)

own = {
    "spark.sql.extensions": "org.example.TheirExtension",
    "spark.gpu.devise": "host",
    "spark.pyspark.python": "/bin/false",
}
spark = new_builder(own).getOrCreate()
report["extensions"] = spark.conf.get("spark.sql.extensions")
outcome = run_query(spark, "select id + 1 from range(3)")
report["rows"], report["nodes"] = outcome.rows, plan_nodes(outcome.plan)
report["workers while running"] = workers_of(jvm)
spark.stop()
report["workers after stop"] = workers_of(jvm)

spark = spark_gpu.configure(new_builder()).getOrCreate()
report["plugins"] = spark.conf.get("spark.plugins")
report["jvm"], report["last workers"] = jvm, workers_of(jvm)
report_path.with_suffix(".tmp").write_text(json.dumps(report))
report_path.with_suffix(".tmp").rename(report_path)
# The test now kills the JVM.
sys.stdin.read()
