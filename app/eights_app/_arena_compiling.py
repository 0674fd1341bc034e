"""To be deleted with its import in `_arena`."""

from contextlib import nullcontext

compiling_on_two_cores = nullcontext
