"""Looking at queries by hand. It needs only the standard library, beside the user's own PySpark."""
