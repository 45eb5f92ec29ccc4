"""`spark-gpu bench`: TPC-H and TPC-DS on Spark, the plugin and their peers."""
