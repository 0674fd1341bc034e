"""To be deleted once `training` imports `previous`."""

from benchmarks.previous import environment, todays_environment  # noqa: F401
