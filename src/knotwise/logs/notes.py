"""The wording that notes on rows share."""


def describe_rows(count: int, reason: str, first: str) -> str:
    """Return, say, ``3 rows with no time stamp (the first at line 7)``."""
    if count == 1:
        return f"1 row {reason} ({first})"
    return f"{count:,} rows {reason} (the first at {first})"
