"""An ordinary PySpark job, which knows nothing of spark-gpu."""

from pyspark.sql import SparkSession

spark = SparkSession.builder.getOrCreate()
odd = spark.sql("SELECT sum(id) FROM range(10000000) WHERE id % 2 = 1")
print("sum:", odd.collect()[0][0])
odd.explain()
