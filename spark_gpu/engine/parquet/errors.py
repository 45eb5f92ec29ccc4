"""The one way out of the scan."""


class LeaveToSpark(Exception):
    """Only Spark's own reader can say what this data means, or which error it deserves."""
