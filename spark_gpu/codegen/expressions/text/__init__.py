"""Functions of text beyond the basic ones of `strings`. Their kernels are in expressions/text/."""

from spark_gpu.codegen.expressions.text import (  # noqa: F401
    digests,
    editing,
    encodings,
    json_paths,
    mapping,
    numerals,
    patterns,
    searching,
)
