"""Runs a fragment on a device, batch by batch. Knows neither pyspark nor the JVM."""
