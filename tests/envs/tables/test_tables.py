import csv
import io
import runpy
from pathlib import Path

import numpy as np
import pandas
import pytest

import qexp
from qexp.config.composer import Composer
from qexp.core.notices import QexpWarning
from qexp.core.seeds import Stream
from qexp.experiment.parts import build_part
from qexp.extend import check_parts
from tests.literal import follower

HEADER = ["weight", "Cap colour", "spots", "verdict"]
CSV = "env=csv", "env.path=table.csv"


def mushrooms(count=300):
    rng, rows = np.random.default_rng(0), []
    for number in range(count):
        weight = None if number % 9 == 0 else round(1000 * number / count + rng.random(), 2)
        colour = rng.choice(["red", "light, brown", "none"]).item() if number % 7 else None
        bad = weight is None or (weight > 600 and colour != "red")
        rows.append([weight, colour, int(rng.integers(3)), "bad" if bad else "fine"])
    return rows


def saved(rows, header=HEADER, before="", **form):
    text = io.StringIO()
    csv.writer(text, **form).writerows([header, *rows])
    Path("table.csv").write_bytes((before + text.getvalue()).encode())


def task(*overrides):
    return build_part("env", Composer().option("env", [*CSV, *overrides]), trust=True)


def test_the_test_is_accuracy_on_every_test_row(train, cli):
    rows = mushrooms()
    saved(rows)
    run = train(*CSV, "optimizer.iterations=10")
    follow, table = follower((run.path / "rules.txt").read_text()), task().dataset
    cli("export", run.path)
    exported, names = runpy.run_path(str(run.path / "policy.py"))["act"], run.policy.space.actions
    for row in rows:
        said = follow(dict(zip(HEADER, row, strict=True)))
        assert names[run.policy.act(row[:3])] == names[exported(row[:3])] == said
    right = run.policy.decide(table.features[240:]) == table.labels[240:]
    assert (
        run.result["test"]["episodes"] == 60 and run.result["test"]["mean"] == right.mean() > 0.95
    )
    assert run.policy.size <= 3 and "missing" in "".join(run.policy.describe())
    assert "chosen: bad" in cli("explain", run.path, "--observation", ",red,1").out


@pytest.mark.parametrize("split", [0, 1])
def test_noisy_labels_give_the_rule_behind_them_and_no_more(train, split):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(400, 8)).round(3)
    truth = values[:, 0] + values[:, 1] > 0
    labels = np.where(truth ^ (rng.random(400) < 0.04), "yes", "no")
    saved([[*row, label] for row, label in zip(values, labels, strict=True)], list("abcdefghy"))
    policy = train(*CSV, "optimizer.iterations=10", f"env.split_seed={split}").policy
    fresh = rng.normal(size=(2000, 8))
    assert policy.size == 1
    assert np.mean(policy.decide(fresh) == (fresh[:, 0] + fresh[:, 1] > 0)) > 0.95


def test_the_three_parts_are_disjoint_whatever_the_seed():
    saved(mushrooms())
    table, streams = task(), (Stream.TRAIN, Stream.VALIDATION, Stream.TEST)
    parts = [
        {
            row
            for seed in range(3)
            for row in table.dataset.index(table.episode_seeds(seed, each, 999))
        }
        for each in streams
    ]
    assert list(map(len, parts)) == [195, 45, 60] and len(set().union(*parts)) == 300


def european(cell):
    return f"{cell:,}".translate(str.maketrans(",.", ".,")) if isinstance(cell, float) else cell


@pytest.mark.parametrize(
    "save",
    [
        lambda rows: saved([list(map(european, row)) for row in rows], delimiter=";"),
        lambda rows: saved(rows, before="\ufeffMushrooms, 2024\t\t\t\n\n", delimiter="\t"),
        lambda rows: saved(rows, before="sep=,\nFinds,,,\n,,,\n", quoting=csv.QUOTE_ALL),
        lambda rows: saved([[*row, ""] for row in rows] + [[""] * 5], [*HEADER, ""]),
        lambda rows: saved([["NA" if c is None else f" {c} " for c in row] for row in rows]),
        lambda rows: saved([[*rows[0][:3], "BAD"], *rows[1:]], lineterminator="\r"),
    ],
)
def test_a_table_reads_as_spreadsheets_save_it(save):
    saved(mushrooms())
    clean = task()
    expected = clean.declared_space.features, clean.declared_space.actions, clean.source_digests
    save(mushrooms())
    for other in (task(), task("env.label=VERDICT")):
        assert (other.space.features, other.space.actions, other.source_digests) == expected


def test_letters_that_unicode_writes_in_two_ways_make_one_class():
    spellings = ["caf\u00e9"] * 3 + ["cafe\u0301", "\uff43af\u00e9", "tea"]
    saved([[*row[:3], spellings[number % 6]] for number, row in enumerate(mushrooms())])
    assert task().declared_space.actions == ("caf\u00e9", "tea")


def test_what_would_give_the_rows_away_is_left_out():
    rows = [[n, f"find {n}", *row] for n, row in enumerate(mushrooms())]
    saved(rows, ["", "name", *HEADER])
    with pytest.warns(QexpWarning, match="one without a name, name"):
        assert [feature.name for feature in task().declared_space.features] == HEADER[:3]


@pytest.mark.parametrize(
    ("change", "overrides", "message"),
    [
        (None, ["env.label=verdikt"], "Did you mean verdict"),
        (None, ["env.label=weight", "env.label_kind=class"], "a label needs 2 to 64"),
        (None, ["env.path=nowhere.csv"], "Cannot read"),
        (["12kg", "red", 1, "bad"], [], "line 5: 12kg is not a finite number"),
        ([1, "red", 1, "bad", "extra"], [], "line 5 has 5 cells"),
        ([1, "bad"], [], "line 5 has 2 cells"),
        (["<15", "red", 1, "bad"], [], "line 5: <15 is not a finite number"),
    ],
)
def test_a_fault_in_the_table_is_named(change, overrides, message):
    rows = mushrooms()
    rows[3] = change or rows[3]
    saved(rows)
    with pytest.raises(qexp.InputError, match=message):
        Composer().config([*CSV, *overrides])


def test_an_unclear_comma_is_not_guessed():
    saved([[f"{n},500", "ab"[n % 2]] for n in range(1, 30)], ["x", "y"], delimiter=";")
    with pytest.raises(qexp.InputError, match=r"1,500 can be read in two ways"):
        _ = task().declared_space
    assert task("env.decimal=comma").declared_space.features[0].low == 1.5
    assert task("env.decimal=point").declared_space.features[0].low == 1500


def column(cells, *overrides, delimiter=","):
    """The feature that `cells` make, and its values in words."""
    saved([[cell, "ab"[n % 2]] for n, cell in enumerate(cells)], ["x", "y"], delimiter=delimiter)
    table = task(*overrides)
    (feature,) = table.space.features
    return sorted(map(feature.in_words, np.unique(table.dataset.features)))


def test_an_unclear_point_is_not_guessed():
    rents = ["1.500", "999", "2.250"] * 4
    with pytest.raises(qexp.InputError, match=r"line 2: 1.500 can be read in two ways"):
        column(rents, delimiter=";")
    assert column(rents, "env.decimal=comma", delimiter=";") == ["1500", "2250", "999"]
    assert column([*rents, "0.5"], delimiter=";") == ["0.5", "1.5", "2.25", "999"]


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%d.%m.%Y", "%m/%d/%y", "%d %B %Y", "%b %d, %Y"])
def test_dates_are_read_in_their_own_form(form):
    days = pandas.date_range("2024-04-25", periods=20, freq="3D")
    assert column([*days.strftime(form), ""]) == [*days.strftime("%Y-%m-%d"), "missing"]


def test_an_unclear_date_is_not_guessed():
    days = [f"01/{n:02}/2024" for n in range(1, 13)]
    with pytest.raises(qexp.InputError, match="line 3: 01/02/2024 can be read in two ways"):
        column(days)
    assert column(days, "env.date_order=day_first")[-1] == "2024-12-01"
    assert column(days, "env.date_order=month_first")[-1] == "2024-01-12"


def test_letter_case_is_merged_only_where_it_is_a_slip():
    cells = ["AA", "Aa", "aa", "Red"] * 10 + ["red"]
    assert column(cells) == column([*cells, "Red."]) == ["AA", "Aa", "Red", "aa"]
    assert column(cells, "env.letter_case=keep") == ["AA", "Aa", "Red", "aa", "red"]
    assert column(cells, "env.letter_case=merge") == ["AA", "Red"]
    saved(list(enumerate(cells)), ["x", "y"])
    assert "count as one (Red, red)" in (notes := task().loaded.notes)[0] and "AA, Aa" in notes[1]


def test_na_is_a_value_where_it_may_be_one():
    assert column(["EU", "NA", "APAC", ""] * 3) == ["APAC", "EU", "NA", "missing"]
    assert column(["1.5", "-999", "2"] * 4, "env.missing=[-999]") == ["1.5", "2", "missing"]
    saved([[n / 7, ["EU", "NA", "APAC"][n % 3]] for n in range(30)], ["x", "y"])
    assert task().space.actions == ("APAC", "EU", "NA") and len(task().dataset.labels) == 30
    with pytest.warns(QexpWarning, match="no label were left out: 10"):
        assert task("env.missing=[NA]").space.actions == ("APAC", "EU")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,y,note\n" + '1,a,"big screen\n' + "2,b,old\n" * 20, "line 2: a quote"),
        ("x,y,note\n" + '1,a,"big\n' + "2,b,old\n" * 20 + '3,a,27"\n', "line 2: a quote"),
        ("sun,calm,out\nrain,calm,in\nsun,gale,out\n" * 9, "no header"),
    ],
)
def test_a_file_that_would_be_misread_is_refused(text, message):
    Path("table.csv").write_text(text)
    with pytest.raises(qexp.InputError, match=message):
        _ = task().space


def test_a_workbook_reads_as_its_csv_does():
    frame = pandas.DataFrame(mushrooms(60), columns=HEADER)
    frame.insert(0, "found", pandas.date_range("2024-01-01", periods=60, freq="12h"))
    frame.to_csv("table.csv", index=False)
    with pandas.ExcelWriter("book.xlsx") as book:
        pandas.DataFrame(["Notes"]).to_excel(book, sheet_name="about", index=False)
        frame.to_excel(book, sheet_name="finds", index=False, startrow=2, startcol=1)
    clean, other = task(), task("env.path=book.xlsx")
    assert other.space.features == clean.space.features and clean.space.features[0].dates
    assert np.array_equal(other.dataset.features, clean.dataset.features)


def test_a_changed_table_is_named(train, cli):
    saved(mushrooms())
    run = train(*CSV, "policy=mlp", "optimizer.iterations=2")
    assert run.result["test"]["mean"] > 0.7
    saved(mushrooms()[::-1])
    assert "the table was edited" in cli("evaluate", run.path).err


def test_a_table_conforms():
    saved(mushrooms(60))
    check_parts([*CSV, "optimizer.iterations=4"])
