"""Recipes: what to train, against whom and at which tables. docs/training.md describes the file."""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from eights_agents._policy import FEATURES, ModelConfig, Network, Tensors, Weights
from eights_env import Rules
from eights_env._rules import FIELDS
from eights_env._support import (
    MAX_SEED,
    InputError,
    check_version,
    from_text,
    plain_key,
    quoted,
    read_settings,
    refuse_ambiguous,
    suggestion,
)
from eights_train._rounds import PAST, SELF, expand_rounds

FOLDER = Path(__file__).with_name("recipes")
MAX_TABLES = 1000
LossName = Literal["ppo", "mmd", "dmc"]
LOSS_NAMES = get_args(LossName)
# For one process. With less, its time would go to Python and to waiting for the others.
_FEWEST_GAMES, _SMALLEST_MINIBATCH = 256, 64
_ACTION_VALUE_SCALE = 0.02  # about the gap between two moves' values, where their logits would differ by 1


def _pair(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else (value, value)


def _lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def _not_a_flag(value: Any) -> Any:
    if isinstance(value, bool):
        raise InputError(f"must be a number, not {str(value).lower()}")
    return value


def _unambiguous(value: Any) -> Any:
    refuse_ambiguous("", value)
    return _not_a_flag(value)


def _as_number(value: Any) -> float:
    try:
        return float(_not_a_flag(value))
    except (TypeError, ValueError, OverflowError):
        return math.nan


def _known_version(value: Any) -> int:
    check_version(value, 1)
    return 1


Whole = Annotated[int, BeforeValidator(_unambiguous)]
Few = Annotated[int, BeforeValidator(_not_a_flag)]  # never thousands, so 4.000 is 4
Number = Annotated[float, BeforeValidator(_not_a_flag)]
Name = Annotated[str, BeforeValidator(_lower), Field(pattern=r"^[a-z0-9][a-z0-9_-]{0,39}$")]
Share = Annotated[Number, Field(ge=0, le=1)]
Weight = Annotated[Number, Field(gt=0, le=1e6)]
Width = Annotated[Whole, Field(ge=8, le=2048)]
# From the start of a stage to its end. One number stands for both.
Schedule = Annotated[tuple[Share, Share], BeforeValidator(_pair)]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Stage(_Section):
    """One stretch of training. Its result depends only on these settings, the seed and the stages that it names."""

    name: Name
    steps: Whole = Field(ge=1, le=10**12)  # decisions with a real choice
    start: str | None = None  # an earlier stage, a trained bot or a weights file
    start_from_best: list[Name] = []  # in its place: earlier stages, of which the one with the best score
    tables: list[dict[str, Any]] = Field(default=[{"single_hand": True}], min_length=1)
    opponents: dict[str, Weight] = Field(default={"easy": 1.0}, min_length=1, max_length=64)
    short_hands: Share = 0.0  # of the games in training, which get a lower move limit
    only_when_stuck: bool = False
    temperature: Number = Field(default=0.5, ge=0.01, le=10)  # at which the result plays
    widths: tuple[Width, Width, Width, Width] = (128, 64, 64, 64)

    # How strongly the league favours those who beat the learner.
    focus: Number = Field(default=1.0, ge=0, le=10)
    snapshot_every: Whole = Field(default=2_000_000, ge=1)
    snapshots: Few = Field(default=4, ge=1, le=64)
    scripted_openings: Share = 0.0  # of the matches against itself
    # By opponent: what each of the learner's decisions takes from its reward.
    decision_costs: dict[str, Share] = {}
    long_hand: Whole = Field(default=150, ge=1, le=100_000)  # moves, after which those costs are multiplied
    long_hand_factor: Number = Field(default=1.0, ge=0, le=1000)

    # A recipe replaces a stage that has these by the plain stages of `_rounds`.
    rounds: Few = Field(default=1, ge=1, le=30)
    exploiter: dict[str, Any] | None = None

    loss: Annotated[LossName, BeforeValidator(_lower)] = "ppo"
    optimizer: Annotated[Literal["muon", "adam"], BeforeValidator(_lower)] = "muon"
    learning_rate: Schedule = (5e-3, 2.5e-4)
    weight_decay: Share = 0.05  # of Muon's matrices, in each step, times the learning rate
    entropy: Schedule = (0.07, 0.02)
    discount: Share = 0.997
    impatience: Share = 0.0  # the chance, at each decision, that the hand counts as stalled there
    gae_lambda: Share = 0.7
    value_lambda: Share = 0.9
    # The share of decisions that is learned from: those with the largest absolute advantage.
    learn_from: Number = Field(default=0.25, gt=0, le=1)
    clip_range: Share = 0.2
    kl_weight: Number = Field(default=0.05, ge=0, le=100)  # for mmd
    magnet_every: Whole | None = Field(default=None, ge=1)  # for mmd; None: the magnet is uniform
    exploration: Schedule = (0.1, 0.01)  # for dmc: the chance of a random move
    epochs: Few = Field(default=1, ge=1, le=100)
    games: Whole = Field(default=1024, ge=8, le=2**17)  # played at once
    rollout: Whole = Field(default=49_152, ge=64, le=2**22)  # decisions between updates
    minibatch: Whole = Field(default=2048, ge=16, le=2**20)

    judges: Annotated[list[str], BeforeValidator(_listed)] = ["easy"]
    checks: Whole = Field(default=2, ge=0, le=1000)
    check_games: Whole = Field(default=2000, ge=1, le=10**7)
    keep_every: Whole | None = Field(default=None, ge=1)  # steps between the bots that are kept in history/

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        self.table_mix()
        if self.start and self.start_from_best:
            raise InputError("give start or start_from_best, not both")
        if self.checks and not self.judges:
            raise InputError("checks need at least one of judges")
        for name in self.decision_costs.keys() - self.opponents.keys():
            raise InputError(f"decision_costs names {quoted(name)}, which is not one of the opponents")
        if self.rollout < max(self.minibatch, 8 * self.games):
            raise InputError("rollout must be at least minibatch, and at least 8 times games")
        return self

    def weights(self, tensors: Tensors, config: ModelConfig, **training: Any) -> Weights:
        """Return the weights of the bot that plays these tensors as this stage asks."""
        temperature = self.temperature * (_ACTION_VALUE_SCALE if self.loss == "dmc" else 1)
        return Weights((Network(tensors, temperature, self.only_when_stuck),), training, config)

    def named_agents(self) -> list[str]:
        """Return every name that it starts from, plays or is judged by."""
        return [*filter(None, [self.start]), *self.start_from_best, *self.opponents, *self.judges]

    def processes(self, cores: int) -> int:
        """Return how many of `cores` processes can share this stage's work."""
        return max(min(cores, self.games // _FEWEST_GAMES, self.minibatch // _SMALLEST_MINIBATCH), 1)

    def differences(self, other: "Stage") -> list[str]:
        """Return the settings that would make the two train otherwise."""
        # Tables are compared by their meaning, since an earlier release spelt out fewer rules.
        same = {"keep_every", "tables"} if self.table_mix() == other.table_mix() else {"keep_every"}
        return [name for name, value in other if getattr(self, name) != value and name not in same]

    def table_mix(self) -> dict[Rules, float]:
        """Return each rule set and its share. A list in a table stands for each of its values in turn."""
        mix: dict[Rules, float] = {}
        for table in self.tables:
            choices = {name: _listed(value) for name, value in table.items()}
            weight, *more = map(_as_number, choices.pop("weight", [1]) or [0])
            if more or not 0 < weight <= 1e6:
                raise InputError(f"a table's weight must be a number above 0, not {quoted(table['weight'])}")
            count = math.prod(map(len, choices.values()))
            if not 0 < count <= MAX_TABLES - len(mix):
                raise InputError(f"tables must make from 1 to {MAX_TABLES} rule sets")
            for values in itertools.product(*choices.values()):
                fields = dict(zip(choices, map(from_text, values), strict=True))
                single_hand = fields.pop("single_hand", False)
                if not isinstance(single_hand, bool):
                    raise InputError(f"single_hand must be true or false, not {quoted(single_hand)}")
                if single_hand and fields.setdefault("target", None) is not None:
                    raise InputError("a table with single_hand = true has no target")
                rules = Rules.preset(fields.pop("preset", "classic"), **fields)
                mix[rules] = mix.get(rules, 0) + weight / count
        return {rules: weight / sum(mix.values()) for rules, weight in mix.items()}


class Specialist(_Section):
    stage: Name
    when: dict[str, Any] = Field(min_length=1)

    def condition(self) -> dict[str, Any]:
        rules = Rules(**{name: from_text(value) for name, value in self.when.items()})
        return {name: getattr(rules, name) for name in FIELDS if name in self.when}


def _in_rounds(stages: list[Stage]) -> list[Stage]:
    return [Stage(**settings) for stage in stages for settings in expand_rounds(stage.model_dump())]


class Recipe(_Section):
    version: Annotated[Literal[1], BeforeValidator(_known_version)] = 1
    seed: Whole = Field(default=0, ge=0, le=MAX_SEED)
    features: Few | None = Field(default=None, ge=1, le=max(FEATURES))  # None: the earliest that will do
    stages: Annotated[list[Stage], AfterValidator(_in_rounds)] = Field(min_length=1, max_length=200)
    ship: Name | None = None  # the stage that plays wherever no specialist does; by default the last
    specialists: list[Specialist] = []

    @model_validator(mode="after")
    def _names_agree(self) -> Self:
        names = [stage.name for stage in self.stages]
        keys = [plain_key(name) for name in names]
        for index, stage in enumerate(self.stages):
            if keys[index] in (*keys[:index], SELF, PAST):
                raise InputError(f"the stage name {stage.name!r} is taken")
            for name in sorted(set(stage.start_from_best) - set(names[:index])):
                raise InputError(
                    f"stage {stage.name} can start only from the best of earlier stages, not {name!r}"
                )
        for name in (self.shipped, *(specialist.stage for specialist in self.specialists)):
            if name not in names:
                raise InputError(f"there is no stage {name!r} to ship{suggestion(name, names)}")
        for specialist in self.specialists:
            specialist.condition()
        return self

    @property
    def shipped(self) -> str:
        return self.ship or self.stages[-1].name

    def outsiders(self, stage: Stage, names: Iterable[str | None]) -> list[str]:
        """Return those of the names that, in this stage, do not stand for an earlier one."""
        order = [each.name for each in self.stages]
        earlier = order[: order.index(stage.name)]
        return [name for name in names if name is not None and name.lower() not in earlier]


def built_in_recipes() -> list[str]:
    return sorted(path.stem for path in FOLDER.glob("[!_]*.toml"))


def read_recipe(name_or_file: str, defaults: Mapping[str, Any] | None = None) -> Recipe:
    """Read a built-in recipe or a file. `defaults` are stage settings for those that it leaves out."""
    names = built_in_recipes()
    if name_or_file.strip().lower() in names:
        path = FOLDER / f"{name_or_file.strip().lower()}.toml"
    elif not (path := Path(name_or_file)).suffix and not path.is_file():
        raise InputError(
            f"unknown recipe {quoted(name_or_file)}{suggestion(name_or_file, names)}: "
            f"give {', '.join(names)} or a TOML file"
        )
    settings = read_settings(path, verbatim=("opponents", "decision_costs", "penalty_cards"))
    # Stage settings at the top of the file are every stage's defaults; with no stages they make the only one.
    shared = {key: settings.pop(key) for key in list(settings) if key not in Recipe.model_fields}
    for key in shared:
        if key not in Stage.model_fields:
            raise InputError(f"{path}: {_unknown(key)}")
    stages = settings.get("stages", [{"name": shared.get("name", "main")}])
    if isinstance(stages, list):
        stages = [
            {**(defaults or {}), **shared, **each} if isinstance(each, dict) else each for each in stages
        ]
    return parse_recipe(settings | {"stages": stages}, str(path))


def _unknown(key: object) -> str:
    return f"unknown setting {quoted(key)}{suggestion(key, [*Stage.model_fields, *Recipe.model_fields])}"


def _place(path: Sequence[int | str]) -> str:
    """('stages', 0, 'steps') is 'stage 1 steps: '."""
    words = [
        str(part + 1) if isinstance(part, int) else part if part.isidentifier() else quoted(part)
        for part in path
    ]
    return " ".join(words).replace("stages", "stage", 1) + ": " if words else ""


def parse_recipe(settings: Any, source: str) -> Recipe:
    try:
        return Recipe.model_validate(settings)
    except ValidationError as errors:
        error = min(errors.errors(), key=lambda each: each["type"] != "extra_forbidden")
        if (cause := error.get("ctx", {}).get("error")) and not isinstance(cause, InputError):
            raise cause from None  # a bug in a validator
        path, problem = error["loc"], error["msg"].removeprefix("Value error, ")
        if error["type"] == "extra_forbidden":
            path, problem = path[:-1], _unknown(path[-1])
        elif path == ("version",):
            path = ()
        elif error["type"] == "string_pattern_mismatch":
            problem = f"use up to 40 of a-z, 0-9 and (after the first) - and _, not {quoted(error['input'])}"
        elif path[-2:-1] == ("opponents",) and isinstance(error["input"], dict):
            problem = 'put a name with a dot in quotes, as in "bot.py" = 1'
        raise InputError(f"{source}: {_place(path)}{problem}") from None
