"""What the scans of a finished query have counted."""

import re
from collections import Counter

NOT_ADAPTIVE = {"spark.sql.adaptive.enabled": "false"}


def scan_metrics(outcome):
    """Summed over the scans of a plan that is not adaptive, Spark's or the device's."""
    total = Counter()
    leaves = outcome.frame._jdf.queryExecution().executedPlan().collectLeaves()
    for at in range(leaves.size()):
        # As text, since a call to the JVM for each metric would take most of these tests' time.
        text = leaves.apply(at).metrics().toString()
        for name, value in re.findall(r"(\w+) -> SQLMetric\(.*?value: (-?\d+)\)", text):
            total[name] += max(0, int(value))
    return total
