"""Helpers for every package, none about cards: checks, files, locks, numbers, seeds and wording."""

# ruff: noqa: F401

from eights_env._support.checks import (
    InputError,
    flag,
    integer_vector,
    listed_numbers,
    one_of,
    positive_number,
    quoted,
    refuse_ambiguous,
    suggestion,
    whole_number,
    whole_numbers,
)
from eights_env._support.files import (
    as_path,
    cannot_write,
    check_writable,
    form_of_file,
    made_folder,
    naming,
    noting_failure,
    read_text,
    replacing,
    text_stream,
    warning_on_failure,
    with_retries,
    write_file,
)
from eights_env._support.locks import locked_file, locked_folder
from eights_env._support.numbers import json_number, small_number
from eights_env._support.pickling import OwnsArrays
from eights_env._support.seeds import MAX_SEED, hashed_seed, keyed_rng, seed_or_random
from eights_env._support.settings import check_version, from_text, plain_key, read_settings, unique_keys
from eights_env._support.threads import ONE_THREAD, in_parts
from eights_env._support.wording import MAX_NAME, counted, printable, printable_lines, setting, warn
