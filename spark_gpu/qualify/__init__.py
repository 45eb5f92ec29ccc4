"""Estimates, from the event log of a run on plain Spark, what the plugin would take over."""
