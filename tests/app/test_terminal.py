import contextlib
import errno
import io
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pexpect
import pytest
from command_helpers import hear_ctrl_c, run_command
from hypothesis import given, settings
from hypothesis import strategies as st

from eights_agents import load
from eights_app._terminal.entries import actions_typed
from eights_env import Game, View, records
from eights_env.cards import cards_text, parse_cards

RECORD = str(Path(__file__).parents[1] / "fixtures/formats/record-v1.jsonl")
PLAY = ("play", "easy", "--coach", "easy", "--pace", "0", "--seed", "4")
HINT = ("hint", "--agent", "easy", "--worlds", "200", "--hand", "9H 8S 4C", "--top", "9C", "--others", "3")
needs_pty = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no pseudo-terminal")


def card_label(card):
    return cards_text([card]).replace("T", "10").translate(str.maketrans("CDHS", "♣♦♥♠"))


@pytest.fixture
def eights(monkeypatch, capsys, tmp_path):
    """Run a command in this process, with piped input."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "120")
    monkeypatch.delenv("FORCE_COLOR", raising=False)

    def run(*arguments, typed=""):
        monkeypatch.setattr(sys, "stdin", io.StringIO(typed))
        return run_command(arguments, monkeypatch, capsys)

    return run


@pytest.fixture
def terminal(tmp_path):
    with contextlib.ExitStack() as stack:

        def spawn(*arguments, **variables):
            env = {
                name: value for name, value in os.environ.items() if not name.endswith(("COLOR", "COLUMNS"))
            }
            env |= {"TERM": "xterm-256color", "PYTHONIOENCODING": "utf-8"} | variables
            child = pexpect.spawn(
                sys.executable,
                ["-m", "eights_app", *arguments],
                cwd=tmp_path,
                env=env,
                encoding="utf-8",
                timeout=240,
                dimensions=(40, 120),
                preexec_fn=hear_ctrl_c,
            )
            child.delaybeforesend = None
            stack.callback(child.close)
            return child

        yield spawn


def plain(text):
    return re.sub(r"\x1b\[[\d;?]*[a-zA-Z]|\r", "", text)


def answer(child, entry, prompt="Your move> "):
    child.sendline(entry)
    child.expect(prompt)
    return plain(child.before)


def status(child):
    child.expect(pexpect.EOF)
    child.wait()
    assert "Traceback" not in child.before
    return child.exitstatus


@needs_pty
def test_a_whole_match_in_a_terminal(terminal, tmp_path):
    child = terminal(*PLAY, "--players", "3", "--rules", "action", "--set", "target=60")
    child.expect("Your move> ")
    assert re.search(r"\[\x1b\[[\d;]+m6♠\x1b\[0m\]", child.before)
    assert "You do not hold K♦" in answer(child, "kd")
    assert "8s hearts" in answer(child, "HELP")
    shown = answer(child, "hint")
    assert re.search(r"easy .*easy.* deals", shown)
    prompts, story = ["Your move> ", "press Enter> "], ""
    while True:
        child.sendline(re.findall(r"You may choose: ([^,\n]+)", shown)[-1])
        over = child.expect(prompts)
        story += (shown := plain(child.before))
        if over:
            break
    child.sendline("save my match.jsonl")
    assert status(child) == 0

    (record,) = records.read(tmp_path / "my match.jsonl")
    assert record.players == ("You", "easy", "easy")
    assert re.search(r"wins? the match", shown)
    assert story.count("held  gain  score") == len(record.results)
    assert re.search(rf"You +{record.results[-1].points[0]} +\+\d+ +{record.scores[0]}\b", shown)
    assert re.search(r"easy \d draws (a card|\d+ cards)", story)
    assert not re.search(r"easy \d.* draws \w+[♣♦♥♠]", story)


@needs_pty
@pytest.mark.parametrize(("key", "expected"), [("\x03", 130), ("\x04", 0)], ids=["ctrl-c", "ctrl-d"])
def test_leaving_keeps_the_record(terminal, tmp_path, key, expected):
    child = terminal(*PLAY, "--save", "m.jsonl", NO_COLOR="1")
    child.expect("Your move> ")
    assert "38;5" not in child.before
    drawn = re.search(r"You draw (\S+)\.", answer(child, "d"))[1]
    child.send(key)
    assert status(child) == expected
    *_, game = next(records.read(tmp_path / "m.jsonl")).replay()
    assert drawn in map(card_label, game.view(0).hand)


@needs_pty
def test_stepping_through_a_record(terminal):
    child, prompt = terminal("replay", RECORD, "--seat", "0", PYTHONIOENCODING="ascii"), r"Move \d+ of 12> "
    child.expect(prompt)
    assert "[8S] [9H]" in plain(child.before)
    assert "KD" not in child.before
    assert "Ann plays 8S" in answer(child, "", prompt)
    assert "draws a card" in answer(child, "move 3", prompt)
    assert "draws 2S" in answer(child, "all", prompt)
    assert "Ann names hearts" in answer(child, "b", prompt)
    assert "Hand 1: Ann wins" in answer(child, "hand 2", prompt)
    assert "[7D]" in answer(child, "seat 1", prompt)
    assert "from 1 to 2" in answer(child, "hand 3", prompt)
    assert "not a command" in answer(child, "dance", prompt)
    assert "Ann wins the match" in answer(child, "end", prompt)
    child.sendline("")
    assert status(child) == 0


def test_no_hidden_card_is_shown(eights):
    code, out, _ = eights(*PLAY, "--save", "m.jsonl", typed="hint\nhelp\nzz\n\nquit\n")
    *_, game = next(records.read("m.jsonl")).replay()
    assert code == 0
    assert "\x1b" not in out
    out = re.sub(r".*play that card", "", out)
    assert all(card_label(card) in out for card in game.view(0).hand)
    assert not any(card_label(card) in out for card in game.view(1).hand)


def test_a_seed_repeats_the_match(eights):
    typed = "d\nd\n" + "\n".join(cards_text(range(58)).split()) + "\n"
    assert eights(*PLAY, "--players", "4", typed=typed) == eights(*PLAY, "--players", "4", typed=typed)


def test_an_eight_and_its_suit_in_one_entry(eights):
    out = eights(*PLAY, "--players", "3", "--rules", "action", typed="8c hearts\n")[1]
    assert re.search(r"You .*8♣.*\nYou .*hearts", out)


def test_saving_never_replaces_a_file_unasked(eights):
    Path("old").write_text("keep")
    code, _, err = eights(*PLAY, "--save", "old")
    assert (code, err.count("\n"), "--overwrite" in err) == (2, 1, True)
    out = eights(*PLAY, typed="save\nsave old\nsave no/where\nsave .\nsave ~\0\nsave new\nd\n")[1]
    assert all(
        text in out
        for text in ("Name the file", "old already exists", "cannot write", "no file's name", "Saved in new")
    )
    assert Path("old").read_text() == "keep"
    assert len(next(records.read("new")).arrays(seat=0).actions) == 1
    assert eights(*PLAY, "--save", "old", "--overwrite")[0] == 0
    assert not next(records.read("old")).done


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("1 / 0", "ZeroDivisionError"),
        ("'call'", "chose call when"),
        ("__import__('sys').exit(3)", "SystemExit"),
    ],
)
def test_a_failing_bot_forfeits(eights, body, cause):
    Path("bot.py").write_text(f"class Bot:\n    def act(self, view):\n        return {body}\n")
    seed = next(seed for seed in range(99) if Game(seed=seed).current == 1)
    code, out, _ = eights("play", "bot.py:Bot", "--seed", str(seed))
    assert code == 0
    assert cause in out
    assert "You win the match" in out


def test_a_bot_is_reset_with_32_bits_when_no_seed_is_given(eights):
    Path("bot.py").write_text(
        "from pathlib import Path\nclass Bot:\n    remembers = False\n"
        "    def reset(self, seed): Path('seed').write_text(str(seed))\n"
        "    def act(self, view): return view.legal_actions[0]\n"
    )
    assert eights("play", "bot.py", "--pace", "0", typed="quit\n")[0] == 0
    assert int(Path("seed").read_text()) < 2**32


def test_a_coach_that_exits_does_not_end_the_match(eights):
    Path("bot.py").write_text("class Bot:\n    def act(self, view):\n        raise SystemExit(3)\n")
    code, out, _ = eights(*PLAY, "--coach", "bot.py", typed="hint\nd\n")
    assert code == 0
    assert "no hint from bot.py" in out
    assert "You draw" in out


@pytest.mark.parametrize(
    "arguments",
    [("play", "m.zip", "--seed", "4"), (*PLAY, "--coach", "m.zip"), (*HINT, "--against", "m.zip")],
    ids=["opponent", "coach", "hint"],
)
def test_a_zip_model_is_loaded_only_when_allowed(eights, monkeypatch, arguments):
    loaded = []
    monkeypatch.setattr(
        "eights_agents._outside.importing.saved_model", lambda path: loaded.append(path) or load("easy")
    )
    Path("m.zip").touch()
    code, _, err = eights(*arguments, typed="hint\n")
    assert (code, loaded) == (2, [])
    assert "--allow-pickle" in err
    assert eights(*arguments, "--allow-pickle", typed="hint\n" * ("--coach" in arguments))[0] == 0
    assert [Path(path).name for path in loaded] == ["m.zip"]


def test_names_stay_text(eights):
    out = eights(*PLAY, "--name", "\x1b[2J[bold]:smile:")[1]
    assert "\x1b" not in out
    assert "[2J[bold]:smile:" in out


@pytest.mark.parametrize(
    ("entry", "meant"),
    [
        *[
            (entry, "TH")
            for entry in (
                "10h",
                "TH",
                "10 ♥",
                "10♥\ufe0f",
                "ten of hearts",
                "play the 10 of Hearts",
                "h10",
                "[10♥]",
            )
        ],
        *[(entry, "8S diamonds") for entry in ("8s d", "8♠, ♦", "eight of spades and diamonds")],
        *[(entry, "draw") for entry in ("d", "Draw", "draw.")],
    ],
)
def test_ordinary_spellings(entry, meant):
    assert cards_text(actions_typed(entry, View.from_text("hand: TH 8S; others: 3; top: 9H"))) == meant


def test_a_letter_is_a_suit_after_an_eight():
    view = View.from_text("hand: TH; others: 3; top: 8H; naming: yes")
    assert [cards_text(actions_typed(entry, view)) for entry in ("d", "c", "Heart")] == [
        "diamonds",
        "clubs",
        "hearts",
    ]


@pytest.mark.parametrize(
    ("position", "entry", "reason"),
    [
        ("hand: 2C 4D; top: 8C; suit: hearts", "2c", "not fit.*8♣.*hearts"),
        ("hand: 2C; top: 9C", "3c", "do not hold 3♣"),
        ("hand: 2C; top: 9C", "drw", "did you mean 'draw'"),
        ("hand: 2C; top: 9C", "2c hearts", "not a card"),
        ("hand: 2C; top: 9C", "hearts", "only after an eight"),
        ("hand: 2C; top: 9C", "call", "no last-card call"),
        ("hand: 2D; top: 9C", "pass", "can still draw"),
        ("hand: 2C; top: 8C; naming: yes", "2c", "needs a suit"),
        ("hand: 2C; top: 9C; rules: must-play", "draw", "have to play"),
        ("hand: 2D 3D; top: 9C; drawn: 1; rules: draw-one", "draw", "No more cards"),
        ("hand: 8C; top: 2C; penalty: 2; rules: action", "8c", "face a draw of 2"),
        ("hand: 8C; top: 2C; rules: classic finish_on_eight=no", "8c", "finish on an eight"),
    ],
)
def test_a_wrong_entry_says_why(position, entry, reason):
    with pytest.raises(ValueError, match=reason):
        actions_typed(entry, View.from_text(f"{position}; others: 3"))


@given(st.text() | st.text("0189thsd♥ ,of", max_size=8))
@settings(max_examples=200)
def test_any_entry_is_legal_or_refused_in_one_line(entry):
    view = View.from_text("hand: TH 8S; others: 3; top: 9H")
    try:
        fine = actions_typed(entry, view)[0] in view.legal_actions
    except ValueError as error:
        fine = str(error).isprintable()
    assert fine


def test_hint(eights):
    code, out, _ = eights(*HINT, "--against", "random")
    shares = {move: float(share) for move, share in re.findall(r"^  (\S+) +([\d.]+)%", out, re.MULTILINE)}
    chance, low, high = map(float, re.search(r"hand: (.*)% \(95% interval (.*)% to (.*)%", out).groups())
    assert code == 0
    assert shares.keys() == {"4♣", "9♥", "8♠", "draw"}
    assert sum(shares.values()) == pytest.approx(100, abs=0.3)
    assert 50 < low < chance < high
    assert re.search(r"easy .*random.* 200 deals", out)
    assert eights(*HINT, "--against", "random")[1] == out


@pytest.mark.parametrize(
    ("options", "moves"),
    [
        (
            ("--top", "8c", "--suit", "♥", "--others", "3, 5", "--discards", "2c;3c", "--scores", "0 5 9"),
            "9♥ 8♠ draw",
        ),
        (("--top", "8c", "--naming"), "clubs diamonds hearts spades"),
        (("--top", "2c", "--rules", "action", "--penalty", "2", "--players", "4", "--reversed"), "draw"),
        (("--hand", "2d 3d", "--rules", "draw-one", "--drawn", "1"), "pass"),
    ],
)
def test_hint_flags_reach_the_position(eights, options, moves):
    out = eights(*HINT, *options)[1]
    assert set(re.findall(r"^  (\S+) +[\d.]+%", out, re.MULTILINE)) == set(moves.split())


@pytest.mark.parametrize(("bots", "replaced"), [("hard hard", True), ("normal hard", False)])
def test_normal_finishes_a_long_hand_for_a_second_hard_alone(eights, monkeypatch, bots, replaced):
    monkeypatch.setattr("eights_agents._analysis.reasons.LONG_HAND", 0)
    rules = ("--set=draw_limit=1", "--set=voluntary_draw=free")
    _, out, _ = eights("play", *bots.split(), "--seed=4", *rules, "--save=m", typed="draw\npass\n" * 2)
    (record,) = records.read("m")
    assert out.count("normal plays for") == replaced
    assert [name.endswith("by normal)") for name in record.players] == [False, False, replaced]


def test_replay_prints_outside_a_terminal(eights):
    code, out, _ = eights("replay", RECORD)
    assert code == 0
    assert re.search(r"Ann .*8♠.*hearts.*\nJosé .*2♠ 5♥.*5♥.*\nAnn .*9♥", out)
    assert re.search(r"José +16 +\+0 +0  4♣ K♦ 2♠\n", out)
    assert re.match(r"Ann wins.*match", out.rstrip().splitlines()[-1])
    assert re.search(r"José .* 2 cards[^♠\n]*5♥", eights("replay", RECORD, "--seat", "0")[1])


def test_replay_invents_no_deal_after_a_record_that_stops_between_hands(eights):
    out = eights("replay", RECORD.replace("-v1.", "-v2."))[1]
    assert (out.count("deals and turns up"), out.count("wins the match")) == (1, 0)
    assert re.search(r"4♣ K♦ 2♠\s+.*unfinished.*\n$", out)


def test_a_bug_keeps_its_traceback(eights, monkeypatch):
    monkeypatch.setattr("eights_app._terminal.narration.rules_line", lambda rules: int("a bug"))
    with pytest.raises(ValueError, match="a bug"):
        eights("replay", RECORD)


def test_listing_the_commands_loads_no_engine():
    code = "import sys; from eights_app._cli import build; build(); sys.exit('eights_env' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_replay_shows_the_matches_before_the_damage(eights):
    line = Path(RECORD).read_bytes()
    Path("m").write_bytes(line * 2 + line[:300])
    code, out, err = eights("replay", "m")
    assert (code, out.count("wins the match")) == (2, 2)
    assert re.match("eights: m, line 3: .*cut short", err)
    code, out, _ = eights("replay", "m", "--match", "2")
    assert (code, re.findall(r"Match \d", out)) == (0, ["Match 2"])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("play", "esay"), "did you mean 'easy'"),
        ((*PLAY, "--coach", "hrad"), "did you mean 'hard'"),
        (("play", "easy", "easy", "--players", "2"), "do not fit"),
        (("play", *["easy"] * 8), "from 2 to 8"),
        ((*PLAY, "--pace", "nan"), "--pace"),
        ((*PLAY, "--seed", "-1"), "seed"),
        ((*PLAY, "--save", "no/where"), "cannot write"),
        ((*HINT, "--hand", "9H 9C"), "9C appears 2 times"),
        ((*HINT, "--hand", "9H; turn: 1"), "--hand: 'turn:' is not a card"),
        ((*HINT, "--top", "8C"), "suit"),
        ((*HINT, "--others", "many"), "--others takes whole numbers"),
        ((*HINT, "--others", "3 4", "--players", "4"), "2 opponents"),
        ((*HINT, "--worlds", "0"), "--worlds"),
        (("replay", "none.jsonl"), "cannot read"),
        ((*PLAY, "--rules", "a\0.toml"), "no file's name"),
        ((*HINT, "--penalty", "9" * 4000), "penalty"),
        (("replay", os.devnull), "holds 0 matches"),
        (("replay", RECORD, "--match", "2"), "no match 2"),
        (("replay", RECORD, "--seat", "2"), "from 0 to 1"),
    ],
)
def test_bad_input_gets_one_line(eights, arguments, cause):
    code, out, err = eights(*arguments)
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert cause in err


def test_replay_goes_on_past_a_damaged_line_and_says_so(eights):
    line = Path(RECORD).read_text(encoding="utf-8")
    Path("torn.jsonl").write_text(line + line[:90] + "\n" + line, encoding="utf-8")
    status, out, err = eights("replay", "torn.jsonl")
    assert (status, re.findall(r"^Match (\d)", out, re.MULTILINE)) == (2, ["1", "2"])
    assert "skipped torn.jsonl, line 2" in err


def test_a_failed_save_does_not_end_a_match(eights, monkeypatch):
    replace, saves = Path.replace, []

    def full_for_a_while(source, target):
        saves.append(target)
        if len(saves) == 2:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", full_for_a_while)
    typed = f"{cards_text(range(58))} ".replace(" ", "\n") * 20
    status, _, err = eights(*PLAY, "--set", "max_moves=2", "--set", "max_hands=3", "--save", "m", typed=typed)
    assert (status, err.count("No space")) == (0, 1)
    assert len(next(records.read("m")).hand_lengths) > 1
    assert [path.name for path in Path().iterdir()] == ["m"]


def test_a_match_that_cannot_be_saved_on_leaving_is_printed(eights, monkeypatch):
    replace = Path.replace

    def full_after_the_first(source, target):
        if Path(target).exists():
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", full_after_the_first)
    status, out, err = eights(*PLAY, "--save", "m", typed="draw\n")
    assert (status, err.count("\n"), "No space" in err) == (2, 1, True)
    (record,) = records.read(io.BytesIO(out.splitlines()[-1].encode()))
    assert record.arrays(seat=0).actions.tolist() == [52]


@needs_pty
def test_closing_the_terminal_loses_no_move(terminal, tmp_path):
    child = terminal(*PLAY, "--save", "m")
    child.expect("Your move> ")
    child.sendline("draw")
    child.expect("Your move> ")
    child.kill(signal.SIGKILL)
    (record,) = records.read(tmp_path / "m")
    assert record.arrays(seat=0).actions.tolist() == [52]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("train", "--out", "run", "--seed", "1.000"), "write 1000 or 1"),
        (("arena", "easy", "easy", "--games=10,000"), "write 10000"),
        (("arena", "easy", "easy", "--games", "1.500"), "write 1500 or 1.5"),
        (("arena", "easy", "easy", "--seed", "9" * 5000), "--seed"),
        (("arena", "easy", "easy", "--set", "target=1.000"), "write 1000 or 1"),
        ((*HINT[:-1], "3 3", "--scores", "1,050 5"), "write 1050 or 1, 50"),
        ((*HINT[:-1], "1,003"), "write 1003 or 1, 3"),
    ],
)
def test_an_option_that_reads_two_ways_is_refused(eights, words, cause):
    status, _, err = eights(*words)
    assert (status, err.count("\n")) == (2, 1)
    assert cause in err


def test_an_option_that_takes_fractions_is_never_thousands(eights):
    assert eights("arena", "easy", "easy", "--games", "2", "--move-timeout", "1.125")[0] == 0
    assert eights(*PLAY, "--pace", "1.000")[0] == 0


def test_hint_reads_the_terminals_own_hand_line(eights):
    line = re.search(r"^Hand .*\[.*", eights(*PLAY)[1], re.MULTILINE)[0]
    assert sorted(parse_cards(line)) == sorted(Game(seed=4).view(0).hand)
    assert eights(*HINT, "--hand", "4♣  [8♠]  [9♥]")[:2] == eights(*HINT)[:2]


def test_numbas_switch_gets_one_line():
    command = [sys.executable, "-m", "eights_app", "arena", "easy", "easy"]
    done = subprocess.run(
        command, env=os.environ | {"NUMBA_DISABLE_JIT": "1"}, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "NUMBA_DISABLE_JIT" in done.stderr
