"""Jobs on Delta Lake, which run only if its jars lie beside the benchmark's tables."""

from __future__ import annotations

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from spark_gpu.bench.etl.job import Shop, job, jobs
from spark_gpu.bench.workload import BenchError


def jars_or_leave_out(data: Path, work: Mapping[str, dict[str, str]]) -> tuple[Path, ...]:
    """The jars that the engines' jobs need. Without them, takes those jobs out of `work`."""
    names = {name for each in work.values() for name in each if jobs()[name].writes == "delta"}
    jars = tuple(sorted(data.glob("jars/delta-*.jar"))) if names else ()
    if names and not jars:
        advice = f"put the jars delta-spark and delta-storage for this Spark in {data / 'jars'}"
        for each in work.values():
            for name in names:
                each.pop(name, None)
        if not any(work.values()):
            raise BenchError(f"to run {', '.join(sorted(names))}, {advice}")
        print(f"Leaving out {', '.join(sorted(names))}. To run it, {advice}.", flush=True)
    return jars


def delta_settings(jars: Sequence[Path]) -> dict[str, str]:
    return {
        "spark.jars": ",".join(map(str, jars)),
        "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
        "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
    }


def _table_of_orders(shop: Shop) -> None:
    original = f"{shop.output}-orders"
    shop.table("orders").write.save(original, "delta", mode="ignore")
    shutil.copytree(original, shop.output)


@job(writes="delta", prepare=_table_of_orders)
def delta_merge(shop: Shop) -> None:
    orders = shop.table("orders")
    changed = orders.where("order_id % 10 = 3").replace("new", "shipped", ["status"])
    new = orders.where("order_id % 50 = 7").withColumn("order_id", -orders.order_id)
    changed.union(new).createOrReplaceTempView("changes")
    shop.spark.sql(
        f"""MERGE INTO delta.`{shop.output}` AS orders USING changes
            ON orders.order_id = changes.order_id
            WHEN MATCHED AND changes.status = 'cancelled' THEN DELETE
            WHEN MATCHED THEN UPDATE SET *
            WHEN NOT MATCHED THEN INSERT *"""
    )
