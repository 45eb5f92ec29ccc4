"""Reads ORC files. docs/orc.md says what is left to Spark."""
