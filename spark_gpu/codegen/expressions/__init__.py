"""One module for each family of expressions. Importing it declares its handlers."""

from spark_gpu.codegen.expressions import (  # noqa: F401
    arithmetic,
    bitwise,
    casts,
    choices,
    dates,
    decimals,
    hashes,
    leaves,
    like,
    logic,
    markers,
    membership,
    padding,
    rounding,
    strings,
    structs,
    text_casts,
)
