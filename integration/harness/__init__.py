"""What the integration tests share. conftest.py offers most of it as fixtures."""

from integration.harness.compare import Outcome, plan_nodes, run_query, same_as_spark
from integration.harness.session import BASE_CONF, bridge_jar, new_builder, settings
from integration.harness.tables import ALL_TYPES, column_name, random_columns, write_table

__all__ = [
    "ALL_TYPES",
    "BASE_CONF",
    "Outcome",
    "bridge_jar",
    "column_name",
    "new_builder",
    "plan_nodes",
    "random_columns",
    "run_query",
    "same_as_spark",
    "settings",
    "write_table",
]
