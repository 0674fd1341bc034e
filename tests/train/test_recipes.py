import numpy as np
import pytest

from eights_agents import load
from eights_agents._policy import PolicyAgent
from eights_env import Batch, Rules
from eights_train._agents import Agents
from eights_train._job import Options
from eights_train._planning import Request, make_plan, starting_tensors
from eights_train._recipe import Stage, built_in_recipes, read_recipe

TEXT = """steps = 1000
[[stages]]
name = "one"
opponents = { easy = 2, "Bots/My Bot.py:Bot" = 1 }
tables = [{ preset = "action", players = [2, 3], single_hand = true, weight = 2 }, { target = 50, weight = 2 }]
[[stages]]
name = "two"
steps = 5
learning_rate = 0.01
"""


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "recipe.toml").write_bytes(text.encode(encoding))
    return read_recipe(str(tmp_path / "recipe.toml"))


def test_built_in_recipes_load():
    assert built_in_recipes() == ["hard", "normal", "quick"]
    assert all(read_recipe(name.upper()).stages for name in built_in_recipes())


def test_defaults_tables_and_names(tmp_path):
    one, two = read(tmp_path, TEXT).stages
    assert (one.steps, two.steps, two.learning_rate) == (1000, 5, (0.01, 0.01))
    assert one.opponents == {"easy": 2, "Bots/My Bot.py:Bot": 1}
    assert one.table_mix() == {
        Rules.preset("action", target=None): 0.25,
        Rules.preset("action", players=3, target=None): 0.25,
        Rules(target=50): 0.5,
    }


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_recipe_reads_the_same_as_people_save_it(tmp_path, encoding):
    typed = TEXT.replace("\n", "\r\n").replace("steps", "Steps").replace("learning_rate", "Learning-Rate")
    assert read(tmp_path, typed.replace('"one"', '"One"'), encoding) == read(tmp_path, TEXT)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("stepz = 5", "toml: unknown setting 'stepz'.*did you mean 'steps'"),
        ('[[stages]]\n"a\\u001bb" = 5', r"stage 1: unknown setting 'a\\x1bb'"),
        ('steps = 5\nopponents = { "a\\u001bb" = 0 }', r"opponents 'a\\x1bb': "),
        ("steps = true", "steps: must be a number, not true"),
        ("steps = 5\nentropy = false", "must be a number, not false"),
        ("steps = 5\nopponents = { easy = true }", "must be a number, not true"),
        ("steps = 5\ntables = [{ weight = true }]", "weight must be a number"),
        ("steps = 5\ntables = [{ single_hand = true, target = 50 }]", "has no target"),
        ("steps = 5\nversion = true", "version True is unknown"),
        ("steps = 0", "steps: .*greater than or equal to 1"),
        ("steps = 5\nversion = 2", "version 2 .*version 1"),
        ("steps = 5\ntables = [{ playerz = 3 }]", "did you mean 'players'"),
        ("steps = 5\ntables = [{ players = [] }]", "rule sets"),
        ("steps = 5\ntables = [{ weight = 0 }]", "weight"),
        ('steps = 5\ntables = [{ single_hand = "maybe" }]', "single_hand must be true or false"),
        ('steps = 5\nship = "mian"', "did you mean 'main'"),
        ('steps = 5\nname = "../up"', "name: use up to 40 of a-z.*not '../up'"),
        ("steps = 5\nopponents = { bot.py = 1 }", "in quotes"),
        ('steps = 5\nname = "self"', "is taken"),
        ("steps = 5\nrollout = 64", "rollout must be"),
        ("steps = ", "not valid TOML"),
    ],
)
def test_a_bad_recipe_names_the_cause_in_one_line(tmp_path, text, message):
    with pytest.raises(ValueError, match=message) as error:
        read(tmp_path, text)
    assert "\n" not in str(error.value)
    assert "recipe.toml" in str(error.value)


def test_quoted_numbers_and_a_lone_judge_are_understood(tmp_path):
    typed = 'version = "1"\nsteps = "5"\njudges = "easy"\ntables = [{ weight = "1.5" }, { players = 3, weight = 0.5 }]'
    (stage,) = read(tmp_path, typed).stages
    assert (stage.steps, stage.judges) == (5, ["easy"])
    assert stage.table_mix() == {Rules(): 0.75, Rules(players=3): 0.25}


def plan_for(recipe, **request):
    return make_plan(read_recipe(str(recipe)), Request(**request), Options(), None)


@pytest.fixture
def specialised(tmp_path):
    (tmp_path / "specialised.toml").write_text("""steps = 5
specialists = [{ stage = "duel", when = { players = 2, draw_limit = "none", skip_rank = "none" } }]
stages = [{ name = "opening" }, { name = "duel", start = "opening" }, { name = "crowd" }]
""")
    return str(tmp_path / "specialised.toml")


@pytest.mark.parametrize(
    "asked", [{"changes": {"players": 4}}, {"changes": {"draw_limit": 1}}, {"rules": Rules.preset("action")}]
)
def test_a_specialist_whose_tables_are_changed_away_is_not_trained(specialised, asked, capsys):
    recipe = plan_for(specialised, **asked).recipe
    assert (recipe.specialists, [stage.name for stage in recipe.stages]) == ([], ["crowd"])
    assert "duel is left out" in capsys.readouterr().err


@pytest.mark.parametrize("asked", [{}, {"changes": {"max_moves": 500}}, {"rules": Rules()}])
def test_a_specialist_whose_tables_stay_its_own_is_kept(specialised, asked, capsys):
    recipe, written = plan_for(specialised, **asked).recipe, read_recipe(specialised)
    assert (recipe.specialists, len(recipe.stages)) == (written.specialists, len(written.stages))
    assert not capsys.readouterr().err


def test_the_command_line_replaces_or_changes_the_tables():
    def tables(rules, fields):
        plan = plan_for("quick", rules=rules, changes=fields)
        return list(plan.recipe.stages[0].table_mix())

    assert tables(None, {"players": 4}) == [Rules(players=4, target=None)]
    assert tables(None, {"target": 30}) == [Rules(target=30)]
    assert tables(Rules.preset("action"), {}) == [Rules.preset("action")]


def test_a_bug_in_a_check_is_not_blamed_on_the_recipe(monkeypatch):
    monkeypatch.setattr(Stage, "table_mix", lambda self: int("bug"))
    with pytest.raises(ValueError, match="bug") as error:
        read_recipe("quick")
    assert type(error.value) is ValueError


def test_a_table_that_spells_out_fewer_rules_is_no_change():
    short, full, other = (
        Stage(name="one", steps=1, tables=[table])
        for table in ({"players": 3}, Rules(players=3).to_dict(), {})
    )
    assert (short.differences(full), short.differences(other)) == ([], ["tables"])


def test_a_json_recipe_keeps_its_opponents_as_typed(tmp_path):
    recipe = read(tmp_path, '{"Steps": 5, "Opponents": {"hoarder-12": 1, "My-Bot.py:Bot": 2}}')
    assert recipe.stages[0].opponents == {"hoarder-12": 1, "My-Bot.py:Bot": 2}


@pytest.mark.parametrize(
    "text",
    [
        "steps = 500.000",
        'steps = "500.000"',
        "steps = 500,000",
        "steps = 5\ntables = [{ max_moves = 500.000 }]",
    ],
)
def test_a_number_that_reads_two_ways_is_refused(tmp_path, text):
    with pytest.raises(ValueError, match="write 500000 or 500"):
        read(tmp_path, text)


@pytest.mark.parametrize("weight", ["1.125", "1.000", '"1.125"'])
def test_a_weight_with_three_decimals_is_a_fraction(tmp_path, weight):
    text = (
        f"steps = 5\nopponents = {{ easy = {weight} }}\ntables = [{{ weight = {weight} }}, {{ players = 3 }}]"
    )
    (stage,) = read(tmp_path, text).stages
    number, shares = float(weight.strip('"')), list(stage.table_mix().values())
    assert stage.opponents == {"easy": number}
    assert shares[0] / shares[1] == pytest.approx(number)


def test_three_decimals_are_read_where_thousands_cannot_be_meant(tmp_path):
    text = (
        "steps = 1e6\ndiscount = 1.000\nlearning_rate = [1.000, 0.125]\nepochs = 2.000\ntemperature = 1.125"
    )
    (stage,) = read(tmp_path, text).stages
    assert (stage.steps, stage.discount, stage.learning_rate) == (10**6, 1, (1, 0.125))
    assert (stage.epochs, stage.temperature) == (2, 1.125)


@pytest.mark.parametrize("name", ["normal", "hard"])
@pytest.mark.parametrize("players", [3, 8])
def test_a_built_in_recipe_takes_any_number_of_players(name, players):
    stages = plan_for(name, changes={"players": players}).recipe.stages
    assert {rules.players for stage in stages for rules in stage.table_mix()} == {players}


def test_weights_of_release_1_start_a_run_with_later_features_and_play_as_they_did():
    plan = plan_for("normal", start="normal-1")
    (stage,) = plan.recipe.stages
    tensors = starting_tensors(stage.start, stage, plan.config, Agents())
    widened = PolicyAgent(stage.weights(tensors, plan.config))
    seen = Batch(size=50, seed=1).observe()
    assert plan.config.features_version == 2
    np.testing.assert_allclose(widened.probabilities(*seen), load("normal-1").probabilities(*seen), atol=1e-4)
