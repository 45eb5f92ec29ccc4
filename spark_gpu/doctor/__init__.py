"""The checks of `spark-gpu doctor`. Each gives what it found, or raises with a remedy."""


class Problem(Exception):
    """The message says what is wrong and what to do."""


class Caution(Problem):
    """Jobs will run, but not as well as they could."""
