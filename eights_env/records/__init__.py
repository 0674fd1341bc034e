"""Whole matches as JSON Lines, one a line, which replay without a seed. docs/records.md gives the format."""

from eights_env.records._files import append, read, write
from eights_env.records._record import Record, Samples

__all__ = ["Record", "Samples", "append", "read", "write"]
