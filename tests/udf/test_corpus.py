"""UDFs as people write them. SPARK_GPU_UDF_CORPUS=all runs every one that compiles."""

import os
from contextlib import suppress

import pytest

from spark_gpu.codegen.declarations import Unsupported
from spark_gpu.device import open_device
from tests.support import udf_corpus
from tests.support.udfs import REFUSED, check_compiles, run_udf

STEP = 1 if os.environ.get("SPARK_GPU_UDF_CORPUS") == "all" else 24


@pytest.fixture(scope="module")
def compiled():
    """They are pickled as those of a script or a notebook are."""
    cloudpickle = pytest.importorskip("pyspark.cloudpickle")
    cloudpickle.register_pickle_by_value(udf_corpus)
    found = []
    for udf in udf_corpus.CORPUS:
        with suppress(Unsupported):
            check_compiles(udf.function, udf.returns, udf.takes)
            found.append(udf)
    yield found
    cloudpickle.unregister_pickle_by_value(udf_corpus)


def test_most_compile(compiled):
    assert len(udf_corpus.CORPUS) == 100
    assert len(compiled) >= 70


def test_they_give_pythons_results(compiled):
    for function, returns, takes, examples in compiled[::STEP]:
        found = run_udf(open_device("host"), function, returns, takes, examples)
        answered = [pair for pair in zip(examples, found, strict=True) if pair[1] is not REFUSED]
        assert answered, function.__name__
        for arguments, result in answered:
            assert repr(result) == repr(function(*arguments)), (function.__name__, arguments)
