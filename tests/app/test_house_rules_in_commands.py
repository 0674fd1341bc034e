"""The commands under rules that the bots of release 1.0 cannot observe."""

import io
import re

import pytest
from command_helpers import run_command
from table_helpers import creation

from eights_app._flags import RuleFlags
from eights_app._table.launch import make_catalog, rules_by_size
from eights_app._table.messages import Create
from eights_app._terminal.entries import actions_typed
from eights_env import InputError, Rules, View
from eights_env._agent import Player

HINT = ["hint", "--hand", "7C 8D", "--top", "7D", "--others", "2", "--worlds", "2"]


@pytest.mark.parametrize("words", [["play", "--seed", "1"], HINT])
def test_the_usual_bots_play_them(words, monkeypatch, capsys):
    monkeypatch.setattr("sys.stdin", io.StringIO("help\nquit\n"))
    status, out, _ = run_command([*words, "--rules", "mau-mau"], monkeypatch, capsys)
    assert (status, "eight and name" in out) == (0, False)


@pytest.mark.parametrize(
    "words",
    [
        ["play", "hard-1"],
        ["play", "--coach", "hard-1"],
        [*HINT, "--against", "hard-1"],
        ["arena", "easy", "hard-1"],
    ],
)
def test_a_named_bot_that_cannot_is_refused_before_play(words, monkeypatch, capsys):
    status, out, err = run_command([*words, "--rules", "mau-mau"], monkeypatch, capsys)
    assert status
    assert re.search("hard-1 .*observation version 1", err)
    assert "Moves of" not in out
    assert "Your move" not in out


def test_a_wild_card_cannot_be_typed_with_a_suit_that_the_pack_lacks():
    view = View.from_text("hand: 8C 5D; others: 2; top: 6C", "tiny")
    with pytest.raises(InputError, match="no hearts"):
        actions_typed("8c hearts", view)


@pytest.mark.parametrize("preset", ["queen-of-spades", "mau-mau", "tiny"])
def test_the_server_offers_only_what_can_be_played(preset):
    catalog = make_catalog([], *rules_by_size(RuleFlags(preset)), allow_pickle=False)
    able = [name for name, make in catalog.agents.items() if Player(make()).can_play(Rules.preset(preset))]
    assert (catalog.preset, catalog.options["presets"][preset]["agents"]) == (preset, able)
    assert {"Easy", catalog.opponent, "Normal"} <= set(able)
    defaults = {
        name: catalog.options["presets"][preset][name] for name in ("race", "draw_limit", "action_cards")
    }
    assert catalog.rules_for(Create(**creation("Easy") | defaults)) == Rules.preset(preset)
    assert not catalog.rules_for(Create(**creation("Easy"))).penalty_cards
    with pytest.raises(InputError, match="hard-1 knows only"):
        make_catalog(["hard-1"], catalog.rules, 2, allow_pickle=False)
