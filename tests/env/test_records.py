import gzip
import io
import json
import pickle
import random
import re
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eights_env import Batch, Game, InputError, Rules, records, rendering
from eights_env.cards import cards_text
from eights_env.records import Record

FIXTURE = Path(__file__).parents[1] / "fixtures/formats/record-v1.jsonl"
MAX_LINE = 16_777_216
LINE = FIXTURE.read_text(encoding="utf-8")

any_rules = st.builds(
    Rules,
    players=st.integers(2, 8),
    decks=st.integers(1, 2),
    hand_size=st.integers(1, 5),
    target=st.sampled_from([None, 2, 150]),
    scoring=st.sampled_from(["collect", "wins", "penalty"]),
    draw_limit=st.sampled_from([None, 1, 3]),
    voluntary_draw=st.sampled_from(["never", "limited", "free"]),
    empty_stock=st.sampled_from(["reshuffle", "pass", "end"]),
    draw_two_rank=st.sampled_from([None, "2"]),
    skip_rank=st.sampled_from([None, "J"]),
    reverse_rank=st.sampled_from([None, "A"]),
    starter=st.sampled_from(["inert", "bury", "acts"]),
    finish_on_eight=st.booleans(),
    last_card_penalty=st.sampled_from([0, 2, 10]),
    max_moves=st.sampled_from([1, 20, 1000]),
)


def played(rules, seed, moves=300):
    """A copy of a randomly played game at the start and after each move."""
    game, rng = Game(rules, seed), random.Random(seed)
    games = [game.copy()]
    while not game.done and len(games) <= moves:
        game.step(rng.choice(game.legal_actions))
        games.append(game.copy())
    return games


def loaded(data):
    return list(records.read(io.BytesIO(data.encode() if isinstance(data, str) else data)))


def test_the_version_1_file_opens():
    (record,) = records.read(FIXTURE)
    assert (record.players, record.scores, record.winners) == (("Ann", "José"), (23, 0), (0,))
    assert record.rules == Rules(hand_size=2, target=20)
    assert [result.points for result in record.results] == [(0, 16), (0, 7)]
    hands = [cards_text(game.view(1).hand) for game in record.replay()]
    assert hands[2:7] == ["4C KD", "2S 4C KD", "2S 4C 5H KD", "2S 4C KD", "6C 7D"]
    assert json.loads(record.to_text()) == json.loads(LINE)


@given(any_rules, st.integers(1, 2**64 - 1), st.booleans())
@settings(max_examples=60)
def test_a_record_replays_every_position_without_the_seed(rules, seed, forfeit):
    games = played(rules, seed)
    if forfeit and not games[-1].done:
        games.append(games[-1].copy())
        games[-1].forfeit()
    record = Record.from_game(games[-1])
    assert loaded(record.to_text()) == [record] == [pickle.loads(pickle.dumps(record))]
    for game, replayed in zip(games, list(record.replay()), strict=True):
        assert replayed.hands == game.hands
        assert (replayed.results, replayed.rewards()) == (game.results, game.rewards())
        assert replayed.view().history == game.view().history
        assert np.array_equal(replayed.view().observation, game.view().observation)


def test_the_version_2_file_stops_between_hands():
    file = FIXTURE.with_name("record-v2.jsonl")
    (record,) = records.read(file)
    assert (record.scores, record.done, record.hand_lengths) == ((16, 0), False, (6,))
    *_, last = record.replay()
    assert [cards_text(hand) for hand in last.hands] == ["", "2S 4C KD"]
    assert rendering.ansi(last).endswith("Seat 0 plays 9♥\nThe hand is over")
    assert json.loads(record.to_text()) == json.loads(file.read_bytes())


@given(any_rules, st.integers(1, 2**64 - 1))
@settings(max_examples=60)
def test_a_record_of_the_last_hand_holds_no_later_deal(rules, seed):
    game = played(rules, seed)[-1]
    if (ended := game.last_hand()) is None:
        return
    text = Record.from_game(ended).to_text()
    (record,) = loaded(text)
    assert (record.rules, record.results, record.winners) == (rules, game.results, game.winners)
    assert record.hand_lengths == tuple(result.moves for result in game.results)
    assert json.loads(text)["version"] == (1 if game.done else 2)
    seen = [each.hands for each in record.replay(copy=False)]
    assert seen == [each.hands for each in record.replay()]
    assert (len(seen), seen[-1]) == (sum(record.hand_lengths) + 1, ended.hands)
    assert np.isnan(record.arrays().returns).all() == (not game.done)


def test_a_game_from_a_position_is_refused():
    games = played(Rules(), 1, 2000)
    second_deal = next(game for game in games if game.hand_number == 1)
    full = "hands: 7 / 7; top: 9C; moves: 0"
    for game in (
        Game.from_text("hands: 7 / 7; top: 9C", seed=1),
        Game.from_text(f"{full}; scores: 5 0", seed=1),
        Batch.from_games([games[3]]).game(0),
        Batch.from_games([second_deal]).game(0),
    ):
        for _ in range(2):
            with pytest.raises(InputError, match="began from a position"):
                Record.from_game(game)
            game.step(game.legal_actions[0])
    assert not Record.from_game(Game.from_text(full, seed=1)).done


@pytest.mark.parametrize("names", [["Ann"], "AB", ["Ann", 3], 7, ["Ann", "x" * 1001]])
def test_bad_names_are_refused(names):
    with pytest.raises(InputError, match="name"):
        Record.from_game(Game(seed=1), names)


def test_any_name_stays_on_its_line():
    names = ("a\nb\u2028\x1b[2J", '名"')
    text = Record.from_game(Game(seed=1), names).to_text()
    assert text[:-1].isprintable()
    assert loaded(text)[0].players == names


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"version":1', '"version":3', "version 3 is unknown"),
        ('"version":1', '"version":"1"', "'version' is '1'"),
        ("[23,0]", "[23.5,0]", "'scores[0]' is 23.5"),
        ('"version":1,', "", "'version' is missing"),
        ('"version":1', '"version":1,"VERSION":1', "'version' is set twice"),
        ("eights-record", "chess", "not a match"),
        ('"target"', '"targte"', "did you mean 'target'"),
        ('"target"', '"self"', "'self'"),
        ('"Ann",', "", "players must be 2 names"),
        ('"starter":"9C",', "", "'hands[0].starter' is missing"),
        ('"dealer":1', '"dealer":1,"luck":1', "'hands[0].luck' is unknown"),
        ('"dealer":1', '"dealer":true', "'hands[0].dealer' is True"),
        ('"dealer":1', '"dealer":' + "9" * 5000, "5,000 digits"),
        ('"dealer":1', '"dealer":2', "hand 1: the dealer"),
        ('"dealer":1', '"dealer" 1', "not valid JSON at column"),
        ('"dealer":0', '"dealer":1', "hand 2: it is seat 0's deal"),
        ('"8S 9H",', "", "dealt to 1 seats"),
        ("4C KD", "4C KD 2D", "seat 1 is dealt 3"),
        ("4C KD", "4C 9H", "9H is dealt 2 times"),
        ("4C KD", "4C 9C", "9C is dealt 2 times"),
        ("4C KD", "4C KX", "hand 1: 'KX' is not a card"),
        ('"9C"', '"8C"', "8C may not be the starter"),
        ('null,"starter":"inert"', '"9","starter":"bury"', "9C may not be the starter"),
        ('"0 8S"', '"8S"', "hand 1, move 1: '8S' is not a move"),
        ('"0 8S"', '"1 8S"', "move 1 (1 8S): it is seat 0's turn"),
        ("0 hearts", "0 spades", "move 4 (1 draw 5H): draw is not legal"),
        ("0 hearts", "0 hearts 2C", "draws 0 cards, not 1"),
        ("1 draw 2S", "1 draw", "draws 1 card, not 0"),
        ("1 draw 2S", "1 draw 9H", "9H cannot be drawn"),
        ("1 draw 2S", "1 draw 4C", "4C cannot be drawn"),
        ('"0 9H"', '"0 9H","1 draw 2C"', "move 7 (1 draw 2C): the hand is already over"),
        (',"0 9H"', "", "has not ended"),
        (',"result":{"ending":"out","winners":[0],"points":[0,7],"gains":[7,0]}', "", "result is missing"),
        ('"out"', '"blocked"', "ending as blocked"),
        ("[0,16]", "[0,15]", "points as [0, 15]"),
        ("[16,0]", "[0,16]", "gives gains as"),
        ("[23,0]", "[24,0]", "gives scores as [24, 0]"),
        ('"winners":[0],"rules"', '"winners":[1],"rules"', "gives winners as [1]"),
        ('"target":20', '"target":10', "hand 2: the match is already over"),
        ('"target":20', '"target":30', "hand 3 is missing"),
        ("}}]}", "", "cut short"),
        ("{", "[" * 100_000, "not a match"),
    ],
    ids=lambda text: text[:24],
)
def test_damage_names_its_line_and_cause_after_the_earlier_matches(old, new, cause):
    assert old in LINE
    matches = records.read(io.BytesIO(f"{LINE}\n{LINE.replace(old, new, 1)}".encode()))
    assert next(matches).scores == (23, 0)
    with pytest.raises(InputError, match=f"^line 3: .*{re.escape(cause)}"):
        next(matches)


@pytest.mark.parametrize("stranger", ["2C", "7S"], ids=["rank", "suit"])
def test_a_dealt_card_must_be_in_the_pack(stranger):
    match = json.loads(Record.from_game(Game("tiny", seed=1)).to_text())
    cards = match["hands"][0]["cards"]
    cards[0] = stranger + cards[0][2:]
    with pytest.raises(InputError, match=f"{stranger} .*pack"):
        loaded(json.dumps(match))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("kind", ["arena", "benchmark", "check", "review"])
def test_a_result_is_refused_as_what_it_is(tmp_path, kind, encoding):
    text = FIXTURE.with_name(f"{kind}-v1.json").read_text(encoding="utf-8")
    (path := tmp_path / "r.json").write_text(text, encoding=encoding)
    with pytest.raises(InputError, match=f"r.json .*eights-{kind}.*--record"):
        list(records.read(path, on_error=pytest.fail))


def test_other_json_on_many_lines_is_not_taken_for_a_damaged_match():
    with pytest.raises(InputError, match="not a match"):
        loaded(json.dumps({"players": 2}, indent=2))


@pytest.mark.parametrize(
    "data",
    [
        (LINE * 2).encode("utf-8-sig"),
        LINE.encode("utf-8-sig") * 2,
        (LINE * 2).encode("utf-16"),
        (LINE * 2).encode("cp1252"),
        LINE.encode("cp1252") + LINE.encode(),
        LINE.replace("\n", "\r\n") * 2,
        LINE.replace("\n", "\r") * 2,
        LINE.replace(":1,", ":1.0,").replace("16", "16.0") * 2,
        f"\n  {LINE} \n\n{LINE.strip()}",
        LINE.replace("9H", "9♥")
        .replace("8S 9♥", "9h, 8s")
        .replace('"hands"', '"Hands"')
        .replace("draw ", "DRAW  ")
        * 2,
    ],
    ids=["bom", "joined", "utf-16", "cp1252", "mixed", "crlf", "cr", "floats", "spaces", "spelling"],
)
def test_files_load_as_people_save_them(data):
    assert loaded(data) == loaded(LINE) * 2


def test_no_changed_or_lost_character_changes_a_result_in_silence():
    def outcome(record):
        *_, last = record.replay(copy=False)
        return record.results, record.scores, record.winners, last.scores, last.winners

    (whole,), refused = loaded(LINE), 0
    for index, character in enumerate(LINE.strip()):
        alike = next((kind for kind in ("0123456789", "CDHS", "TJQKA") if character in kind), "")
        for other in ["", *alike.replace(character, "")]:
            try:
                (record,) = loaded(LINE[:index] + other + LINE[index + 1 :])
            except InputError:
                refused += 1
            else:
                assert outcome(record) == outcome(whole)
    assert refused > len(LINE)


def test_zeros_from_a_power_cut_cost_only_their_line():
    data, errors = bytes(100) + LINE.encode()[100:] + LINE.encode(), []
    assert list(records.read(io.BytesIO(data), on_error=errors.append)) == loaded(LINE)
    assert len(errors) == 1


def test_a_compressed_file_is_read_and_left_open():
    with gzip.open(io.BytesIO(gzip.compress(LINE.encode("utf-16")))) as file:
        assert list(records.read(file)) == loaded(LINE)
        assert not file.closed


def loads_truly_or_is_refused(data):
    try:
        found, message = loaded(data), None
    except InputError as error:
        found, message = [], str(error)
    assert message is None or (
        re.match(r"line \d+: ", message) and message.isprintable() and len(message) < 600
    )
    for record in found:
        *_, last = record.replay()
        assert Record.from_game(last, record.players) == record


@given(
    st.integers(0, len(LINE)),
    st.integers(0, 6),
    st.binary(max_size=4) | st.text("0189CHS ,", max_size=3).map(str.encode),
)
@settings(max_examples=400)
def test_fuzzed_bytes(start, length, junk):
    data = LINE.encode()
    loads_truly_or_is_refused(data[:start] + junk + data[start + length :])


json_values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text(max_size=6)
    | st.sampled_from(["0 forfeit", "AC", "\ud800"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner, max_size=2),
    max_leaves=4,
)


def slots(node):
    for key in node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ():
        yield node, key
        yield from slots(node[key])


@given(st.integers(0, len(list(slots(json.loads(LINE)))) - 1), json_values)
@settings(max_examples=400)
def test_fuzzed_fields(index, value):
    match = json.loads(LINE)
    node, key = list(slots(match))[index]
    node[key] = value
    loads_truly_or_is_refused(json.dumps(match))


class Endless(io.RawIOBase):
    def __init__(self, piece):
        self.piece, self.given = piece, 0

    def readable(self):
        return True

    def readinto(self, buffer):
        data = self.piece * (len(buffer) // len(self.piece))
        buffer[: len(data)], self.given = data, self.given + len(data)
        return len(data)


def test_reading_streams_and_stops_at_the_limit():
    endless = Endless(LINE.encode())
    assert next(records.read(endless)).done
    assert endless.given < 100_000
    endless = Endless(b"x")
    with pytest.raises(InputError, match="line 1: longer than the limit of 16,777,216"):
        next(records.read(endless))
    assert endless.given < MAX_LINE + 100_000


def test_unreadable_sources(tmp_path):
    for source, cause in (
        (tmp_path / "none", "cannot read"),
        (tmp_path, "cannot read"),
        ("a\0b", "no file's name"),
        ("\ud800", "no file's name"),
        (io.StringIO(), "binary"),
    ):
        with pytest.raises(InputError, match=cause):
            next(records.read(source))


def test_write_loses_nothing(tmp_path):
    path, (record,) = tmp_path / "m.jsonl", loaded(LINE)
    assert records.write(path, iter([record] * 200)) == 200
    with pytest.raises(InputError, match="already exists"):
        records.write(path, [record])
    with pytest.raises(InputError, match="overwrite must be"):
        records.write(path, [record], overwrite="no")
    for mistake in ([record, Game()], Game()):
        with pytest.raises(InputError, match="expected a Record"):
            records.write(path, mistake, overwrite=True)
    with pytest.raises(InputError, match=r"cannot write .*m\.jsonl"):
        records.write(tmp_path / "nowhere/m.jsonl", [record])
    assert list(records.read(path)) == [record] * 200
    assert list(tmp_path.iterdir()) == [path]
    assert records.write(path, record, overwrite=True) == 1


def test_write_keeps_its_matches_if_the_name_is_taken_meanwhile(tmp_path):
    def slowly():
        yield from loaded(LINE)
        (tmp_path / "m.jsonl").write_text("my thesis")

    with pytest.raises(InputError, match="already exists") as refusal:
        records.write(tmp_path / "m.jsonl", slowly())
    assert list(records.read(str(refusal.value).partition("matches are in ")[2])) == loaded(LINE)
    assert (tmp_path / "m.jsonl").read_text() == "my thesis"


def test_append(tmp_path):
    path, (record,) = tmp_path / "m.jsonl", loaded(LINE)
    records.append(path, record)
    path.write_bytes(path.read_bytes().strip())
    records.append(path, record)
    assert list(records.read(path)) == [record] * 2
    path.write_text("my thesis")
    with pytest.raises(InputError, match="not a record file"):
        records.append(path, record)
    assert path.read_text() == "my thesis"


def test_appenders_take_turns(tmp_path):
    path, (record,) = tmp_path / "m.jsonl", loaded(LINE)
    path.write_text(LINE[:90], encoding="utf-8")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(records.append, [path] * 40, [record] * 40))
    assert list(records.read(path)) == [record] * 40
    assert list(tmp_path.iterdir()) == [path]


def test_an_append_to_a_file_that_is_being_written_is_not_lost(tmp_path):
    path, (record,) = tmp_path / "m.jsonl", loaded(LINE)
    with ThreadPoolExecutor(1) as pool:

        def slowly():
            wait([pool.submit(records.append, path, record)], timeout=0.2)
            yield record

        records.write(path, slowly(), overwrite=True)
    assert list(records.read(path)) == [record] * 2


def test_arrays_hold_what_each_mover_saw():
    games = played(Rules.preset("action", players=3, target=40, hand_size=2), 5, 5000)
    observations, masks, actions, returns = Record.from_game(games[-1]).arrays()
    assert np.array_equal(observations, [game.view().observation for game in games[:-1]])
    assert np.array_equal(masks, [game.view().action_mask for game in games[:-1]])
    assert masks[np.arange(len(actions)), actions].all()
    assert returns.tolist() == [games[-1].rewards()[game.current] for game in games[:-1]]


def test_returns_by_worked_example():
    (record,) = loaded(LINE)
    assert cards_text(record.arrays(seat=0).actions) == "8S hearts 9H 3D 3S"
    assert record.arrays(seat=0, discount=0.5).returns.tolist() == [1 / 16, 1 / 8, 1 / 4, 1 / 2, 1]
    assert record.arrays(seat=1, reward="points").returns == pytest.approx([-0.23] * 3 + [-0.07] * 4)
    for bad in ({"seat": 2}, {"reward": "fame"}, {"discount": 2}):
        with pytest.raises(InputError, match=next(iter(bad))):
            record.arrays(**bad)


def test_returns_of_unfinished_and_forfeited_matches():
    games = played(Rules(), 2, 6)
    assert Record.from_game(games[0]).arrays().masks.shape == (0, 59)
    assert np.isnan(Record.from_game(games[-1]).arrays().returns).tolist() == [True] * 6
    loser = games[-1].current
    games[-1].forfeit()
    returns = Record.from_game(games[-1]).arrays().returns
    assert returns.tolist() == [-1 if game.current == loser else 1 for game in games[:-1]]


@pytest.mark.parametrize("earlier", [0, 1])
def test_an_append_after_a_crash_at_any_byte_buries_nothing(tmp_path, earlier):
    path, (record,) = tmp_path / "m.jsonl", loaded(LINE)
    line = record.to_text().encode()
    for cut in range(len(line)):
        path.write_bytes(line * earlier + line[:cut])
        records.append(path, record)
        whole = earlier + 1 + (cut == len(line) - 1)
        assert list(records.read(path)) == [record] * whole
        assert len(list(map(json.loads, path.read_text().splitlines()))) == whole


@pytest.mark.parametrize("last", [LINE.strip().replace(",", ";", 1), "a note"])
def test_append_removes_nothing_that_a_person_typed(tmp_path, last):
    path, (record,) = tmp_path / "m.jsonl", loaded(LINE)
    path.write_text(LINE + last, encoding="utf-8")
    records.append(path, record)
    assert path.read_text(encoding="utf-8") == f"{LINE}{last}\n{record.to_text()}"


def test_bad_lines_can_be_skipped_and_are_reported():
    text, errors = LINE + LINE[:90] + "\n" + LINE + "x" * (MAX_LINE + 2**17) + "\n" + LINE, []
    assert list(records.read(io.BytesIO(text.encode()), on_error=errors.append)) == loaded(LINE) * 3
    assert [str(error).partition(":")[0] for error in errors] == ["line 2", "line 4"]


def test_an_ambiguous_rule_in_a_record_is_refused():
    with pytest.raises(InputError, match="ambiguous"):
        loaded(re.sub(r'("target":\d+)', r"\1.000", LINE))
