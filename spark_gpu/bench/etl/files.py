"""Jobs whose work is mostly reading and writing."""

from __future__ import annotations

from pyspark.sql import DataFrame
from pyspark.sql import functions as f

from spark_gpu.bench.etl.data import EVENTS, ORDERS
from spark_gpu.bench.etl.job import Shop, job

_CSV = r"""read_csv('{data}/orders_csv/*.csv', header = true, quote = '"', escape = '\',
    types = {'price': 'decimal(10,2)'})"""
_JSON = "read_json('{data}/events_json/*.json')"
_ORDERS, _EVENTS = "'{data}/orders/*.parquet'", "'{data}/events/*.parquet'"
_SALES = """SELECT country, status, count(*), sum(price * quantity), max(ship_date), count(note),
    count(DISTINCT product) FROM %s GROUP BY ALL"""
_BASKETS = """SELECT kind, country, count(*), sum(item.quantity * item.price) FROM (SELECT kind,
    "user".geo.country AS country, unnest(items) AS item FROM %s) GROUP BY ALL"""
_DAYS = 10
"""Spark reads a few nested fields so quickly that a job takes the events this many times."""
_INTO = "COPY (%s) TO '{output}' (PER_THREAD_OUTPUT, FORMAT %s)"


def _sales(orders: DataFrame) -> DataFrame:
    return orders.groupBy("country", "status").agg(
        f.count("*"),
        f.sum(f.col("price") * f.col("quantity")),
        f.max("ship_date"),
        f.count("note"),
        f.countDistinct("product"),
    )


def _baskets(events: DataFrame) -> DataFrame:
    items = events.select("kind", "user.geo.country", f.explode("items").alias("item"))
    total = f.sum(f.col("item.quantity") * f.col("item.price"))
    return items.groupBy("kind", "country").agg(f.count("*"), total)


@job(_SALES % _CSV)
def csv_report(shop: Shop) -> DataFrame:
    return _sales(shop.spark.read.csv(shop.path("orders_csv"), ORDERS, header=True))


@job(
    f"""COPY (FROM {_CSV} WHERE status <> 'cancelled')
    TO '{{output}}' (PARTITION_BY country, FORMAT parquet)""",
    writes="parquet",
)
def csv_to_parquet(shop: Shop) -> None:
    orders = shop.spark.read.csv(shop.path("orders_csv"), ORDERS, header=True)
    orders.where(f.col("status") != "cancelled").write.partitionBy("country").parquet(shop.output)


@job()
def csv_gzip(shop: Shop) -> DataFrame:
    return _sales(shop.spark.read.csv(shop.path("orders_gzip"), ORDERS))


@job()
def csv_messy(shop: Shop) -> DataFrame:
    orders = shop.spark.read.csv(shop.path("orders_messy"), f"{ORDERS}, _corrupt_record string")
    is_bad = f.col("_corrupt_record").isNotNull()
    return orders.groupBy("country", is_bad).agg(f.sum("price"), f.max("ordered_at"), f.count("*"))


@job(f"SELECT status, count(*), sum(quantity) FROM {_CSV} GROUP BY ALL")
def csv_inferred(shop: Shop) -> DataFrame:
    orders = shop.spark.read.csv(
        shop.path("orders_csv"), header=True, inferSchema=True, samplingRatio=0.1
    )
    return orders.groupBy("status").agg(f.count("*"), f.sum("quantity"))


@job(_INTO % (f"FROM {_ORDERS}", "csv"), writes="csv")
def csv_export(shop: Shop) -> None:
    shop.table("orders").write.csv(shop.output)


@job(_BASKETS % _JSON)
def json_report(shop: Shop) -> DataFrame:
    return _baskets(shop.spark.read.json(shop.path("events_json"), EVENTS))


@job(
    _INTO
    % (f'SELECT event_id, "at", kind, url, "user".id, unnest("user".geo) FROM {_JSON}', "parquet"),
    writes="parquet",
)
def json_to_parquet(shop: Shop) -> None:
    events = shop.spark.read.json(shop.path("events_json"), EVENTS)
    events.select("event_id", "at", "kind", "url", "user.id", "user.geo.*").write.parquet(
        shop.output
    )


@job(_INTO % (f"FROM {_EVENTS}", "json"), writes="json")
def json_export(shop: Shop) -> None:
    shop.table("events").write.json(shop.output)


@job()
def from_json(shop: Shop) -> DataFrame:
    parsed = shop.table("messages").select(f.from_json("value", EVENTS).alias("event"))
    return _baskets(parsed.select("event.*"))


@job()
def to_json(shop: Shop) -> DataFrame:
    messages = shop.table("orders").select("country", f.to_json(f.struct("*")).alias("value"))
    return messages.groupBy("country").agg(f.sum(f.hash("value")), f.max("value"))


@job("""SELECT value ->> '$.kind', value ->> '$.tags.device', count(value ->> '$.user.name')
    FROM '{data}/messages/*.parquet' GROUP BY ALL""")
def json_paths(shop: Shop) -> DataFrame:
    paths = "$.kind", "$.tags.device", "$.user.name"
    kind, device, name = (f.get_json_object("value", path) for path in paths)
    return shop.table("messages").groupBy(kind, device).agg(f.count(name))


@job()
def access_log(shop: Shop) -> DataFrame:
    pattern = r'^(\S+) - - \[([^\]]+)\] "GET (\S+) HTTP/1.1" (\d+) (\d+)$'
    address, status, size = (f.regexp_extract("value", pattern, group) for group in (1, 4, 5))
    lines = shop.spark.read.text(shop.path("logs"))
    return lines.groupBy(status).agg(f.countDistinct(address), f.sum(size.cast("long")))


@job()
def orc_report(shop: Shop) -> DataFrame:
    return _sales(shop.spark.read.orc(shop.path("orders_orc")))


@job(_BASKETS % f"read_parquet([{', '.join([_EVENTS] * _DAYS)}])")
def nested_report(shop: Shop) -> DataFrame:
    return _baskets(shop.spark.read.parquet(*[shop.path("events")] * _DAYS))


@job(_INTO % (f"FROM {_EVENTS} WHERE kind <> 'search'", "parquet"), writes="parquet")
def nested_rewrite(shop: Shop) -> None:
    shop.table("events").where(f.col("kind") != "search").write.parquet(shop.output)


@job(_INTO % (f"SELECT *, price * quantity AS total FROM {_ORDERS}", "parquet"), writes="parquet")
def parquet_rewrite(shop: Shop) -> None:
    total = f.col("price") * f.col("quantity")
    shop.table("orders").withColumn("total", total).write.parquet(shop.output)


@job(_INTO % (f"FROM {_ORDERS} ORDER BY country, ordered_at", "parquet"), writes="parquet")
def sorted_write(shop: Shop) -> None:
    shop.table("orders").orderBy("country", "ordered_at").write.parquet(shop.output)
