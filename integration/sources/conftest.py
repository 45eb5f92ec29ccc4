"""One session with the connectors for S3, Delta Lake and Iceberg: `make test-sources`."""

import os
from pathlib import Path

import pytest

from integration import harness
from integration.sources.object_store import KEYS, object_store


@pytest.fixture(scope="session")
def tools():
    if "SPARK_GPU_TOOLS" not in os.environ:
        pytest.skip("needs a session of its own: run `make test-sources`")
    return Path(os.environ["SPARK_GPU_TOOLS"])


@pytest.fixture(scope="session")
def s3_endpoint(tools, tmp_path_factory):
    with object_store(tools / "seaweedfs/bin/weed", tmp_path_factory.mktemp("s3")) as endpoint:
        yield endpoint


@pytest.fixture(scope="session")
def spark(tools, s3_endpoint, tmp_path_factory):
    folder = tmp_path_factory.mktemp("spark")
    s3a = KEYS | {
        "endpoint": s3_endpoint,
        "endpoint.region": "us-east-1",
        "path.style.access": "true",
        "aws.credentials.provider": "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
        "buffer.dir": str(folder / "uploads"),
        "bucket.private.secret.key": "wrong",
    }
    options = harness.BASE_CONF["spark.driver.extraJavaOptions"]
    conf = {
        "spark.jars": ",".join(map(str, sorted(tools.glob("connectors/*.jar")))),
        "spark.driver.extraJavaOptions": f"{options} -Dderby.system.home={folder}",
        "spark.local.dir": str(folder / "local"),
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
        "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
        "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
        "spark.databricks.delta.snapshotPartitions": "1",
        "spark.sql.catalog.iceberg": "org.apache.iceberg.spark.SparkCatalog",
        "spark.sql.catalog.iceberg.type": "hadoop",
        "spark.sql.catalog.iceberg.warehouse": str(folder / "iceberg"),
        # Small enough that a row group of a few megabytes is decoded in ranges.
        "spark.gpu.memory.limit": "64m",
    }
    conf |= {f"spark.hadoop.fs.s3a.{key}": value for key, value in s3a.items()}
    with harness.new_builder(conf).getOrCreate() as session:
        yield session


@pytest.fixture(scope="session")
def sales(spark):
    frame = spark.range(0, 600, 1, 2).selectExpr(
        "id",
        "int(id % 3) AS shop",
        "IF(id % 11 = 0, NULL, concat('é', id % 17)) AS item",
        "CAST(id / 7 AS DECIMAL(9,2)) AS price",
        "date_add(DATE '2024-02-01', int(id % 40)) AS day",
    )
    frame.createOrReplaceTempView("sales")
    return frame


@pytest.fixture(scope="session")
def summarised(same_as_spark):
    """Compares a summary of a table like `sales`. Only `reader` may be a node of Spark's."""

    def check(table, reader=None):
        query = f"""SELECT shop, item, count(*), sum(price), max(day), sum(id) FROM {table}
                    WHERE id % 5 > 0 AND price > 1 GROUP BY shop, item"""
        above = ["GpuHashAggregate", "GpuFilter"]
        outcome = same_as_spark(
            query,
            {"spark.gpu.fallback": "allow", "spark.sql.adaptive.enabled": "false"},
            on_device=above if reader else [*above, "GpuParquetScan"],
            on_spark=[reader] if reader else [],
            error=False,
        )
        assert len(outcome.rows) > 10
        nodes = harness.plan_nodes(outcome.plan)
        ours = nodes[1 : nodes.index(reader)] if reader else nodes[1:]
        assert all(node.startswith("Gpu") for node in ours), outcome.plan
        return outcome

    return check
