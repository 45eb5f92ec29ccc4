"""The engine must run where there is no Spark, and imports must run one way."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import spark_gpu

PACKAGE = Path(spark_gpu.__file__).parent
MAY_IMPORT = {
    "plan": set(),
    "device": set(),
    "codegen": {"plan"},
    "engine": {"codegen", "plan", "device"},
    "worker": {"engine", "codegen", "plan", "device"},
}


@pytest.mark.parametrize("layer", MAY_IMPORT)
def test_imports_run_one_way(layer):
    imported = {
        node.module.split(".")[1]
        for file in (PACKAGE / layer).rglob("*.py")
        for node in ast.walk(ast.parse(file.read_text()))
        if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("spark_gpu.")
    }
    assert layer in imported
    assert imported - {layer, "_resources", "_private"} <= MAY_IMPORT[layer]


def test_replay_imports_neither_pyspark_nor_py4j():
    code = "import sys, spark_gpu.cli.replay; print({'pyspark', 'py4j'} & set(sys.modules))"
    output = subprocess.check_output([sys.executable, "-c", code], cwd=PACKAGE.parent, text=True)
    assert output.strip() == "set()"
