"""What every package needs, and that knows no cards: checks, errors, files, seeds and wording."""

# ruff: noqa: F401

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
