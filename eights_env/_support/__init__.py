"""What every package needs, and that knows no cards: checks, errors, files, seeds and wording."""

from eights_env._support.checks import (
    flag,
    integer_vector,
    one_of,
    quoted,
    suggestion,
    whole_number,
    whole_numbers,
)
from eights_env._support.errors import InputError
from eights_env._support.files import as_path, check_writable, read_text, replacing, write_file
from eights_env._support.pickling import OwnsArrays
from eights_env._support.seeds import MAX_SEED, hashed_seed, keyed_rng, seed_or_random
from eights_env._support.settings import check_version, from_text, json_number, plain_key, read_settings
from eights_env._support.threads import in_parts
from eights_env._support.wording import MAX_NAME, counted, printable, printable_lines, setting

__all__ = [
    "MAX_NAME",
    "MAX_SEED",
    "InputError",
    "OwnsArrays",
    "as_path",
    "check_version",
    "check_writable",
    "counted",
    "flag",
    "from_text",
    "hashed_seed",
    "in_parts",
    "integer_vector",
    "json_number",
    "keyed_rng",
    "one_of",
    "plain_key",
    "printable",
    "printable_lines",
    "quoted",
    "read_settings",
    "read_text",
    "replacing",
    "seed_or_random",
    "setting",
    "suggestion",
    "whole_number",
    "whole_numbers",
    "write_file",
]
