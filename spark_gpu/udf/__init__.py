"""Compiles Python UDFs into kernels. docs/internals/udf-compiler.md describes the steps."""
