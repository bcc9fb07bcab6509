"""A table is the same table as a CSV file, a workbook and a DataFrame."""

import csv
import datetime
import io
import runpy
import shutil
import tempfile
import tracemalloc
import warnings
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas
import pytest
import yaml
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

import qexp
from qexp.core.notices import QexpWarning
from tests.conftest import QUICK, RELEASED
from tests.envs.tables.test_splits import BRIEF
from tests.envs.tables.test_tables import saved, task

FIRST_DAY = datetime.datetime(2024, 1, 1)
#: For each kind of column: the value for a draw below 1,000, its text, and its workbook's format.
KINDS = {
    "number": (lambda n: (8 * n + 1) / 8 if n % 2 else n / 100, str, "General"),
    "percent": (lambda n: n / 1000, "{:.1%}".format, "0.0%"),
    "money": (lambda n: n * 12.25, "${:,.2f}".format, '"$"#,##0.00'),
    "whole": (lambda n: float(n // 250), str, "0.0"),
    "date": (lambda n: FIRST_DAY + datetime.timedelta(n), "{:%d %b %Y}".format, "d mmm yyyy"),
    "moment": (lambda n: FIRST_DAY + datetime.timedelta(hours=n), str, "yyyy-mm-dd hh:mm"),
    "truth": (lambda n: n > 500, lambda cell: str(cell).upper(), "General"),
    "code": (lambda n: [1010.0, 2.5, 80331.0][n // 334], str, "General"),
    "word": (lambda n: ["red", "light, brown", "C#"][n // 334], str, "@"),
}


def workbook(rows, formats=(), merged=(), name="table.xlsx"):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for column, form in zip(book.active.iter_cols(min_row=2), formats, strict=False):
        for cell in column:
            cell.number_format = form
    for cells in merged:
        book.active.merge_cells(cells)
    book.save(name)
    return name


def three_forms(name, kinds, rows, european):
    """The last of `kinds` is the label's."""
    names = [*kinds[:-1], "y"]

    def text(kind, cell):
        written = "" if cell is None else KINDS[kind][1](cell)
        swaps = european and kind in ("number", "percent", "money", "whole")
        return written.translate(str.maketrans(",.", ".,")) if swaps else written

    with Path(f"{name}.csv").open("w", newline="") as file:
        writer = csv.writer(file, delimiter=";" if european else ",")
        writer.writerows([names, *(map(text, kinds, row) for row in rows)])
    book = workbook([names, *rows], [KINDS[kind][2] for kind in kinds], name=f"{name}.xlsx")
    return f"{name}.csv", book, pandas.DataFrame(rows, columns=names)


def exported(run):
    run.export()
    return runpy.run_path(str(run.path / "policy.py"))["predict"]


def one_result(seed, features, label, european):
    rng, kinds = np.random.default_rng(seed), [*features, label]

    def drawn(count):
        draws = rng.integers(1000, size=(count, len(features)))
        draws = np.c_[draws, draws.mean(axis=1).astype(int)].tolist()
        rows = [[KINDS[k][0](n) for k, n in zip(kinds, row, strict=True)] for row in draws]
        for row in rows[3::9]:
            row[0] = None
        return rows

    old, new = (three_forms(name, kinds, drawn(80), european) for name in ("old", "new"))
    keys = yaml.safe_load("\n".join(word.replace("=", ": ") for word in [*QUICK, *BRIEF]))
    keys["env.categorical"] = ["code"] * ("code" in features)
    results = []
    for table in old:
        folder = tempfile.mkdtemp(dir=".")
        run = qexp.run(keys | {"hydra.run.dir": folder, "env.path": table})
        answers = [run.predict(rows)["prediction"].tolist() for rows in new]
        answers.append(list(map(exported(run), new[2].to_dict("records"))))
        assert answers[1:] == [pytest.approx(answers[0])] * 3
        scores = {run.evaluate({"env.path": rows})["test"]["mean"] for rows in new}
        assert len(scores) == 1
        rules = (run.path / "rules.txt").read_text()
        results.append((rules, answers[0], run.result["test"]["mean"], scores))
    assert results[0] == results[1] == results[2]


def generated(examples):
    tables = given(
        seed=st.integers(0, 999),
        features=st.lists(st.sampled_from(list(KINDS)), min_size=3, max_size=4, unique=True),
        label=st.sampled_from(["truth", "percent", "money", "whole", "word"]),
        european=st.booleans(),
    )
    options = settings(
        max_examples=examples, phases=[Phase.generate], suppress_health_check=list(HealthCheck)
    )
    return lambda test: options(tables(test))


def test_three_forms_give_one_result():
    one_result(0, ["percent", "truth", "date", "code"], "money", european=True)


@pytest.mark.slow
@generated(5)
def test_three_forms_of_any_table_give_one_result(seed, features, label, european):
    one_result(seed, features, label, european)


def test_a_typed_number_has_no_decimal_mark(train):
    rows = [[f"{n / 20:.2f}".replace(".", ","), "high" if n > 60 else "low"] for n in range(120)]
    saved(rows, ["dose", "effect"], delimiter=";")
    run = train(*BRIEF, "env.decimal=comma")
    new = [{"dose": 1.125}, {"dose": "1,125"}, {"dose": 5.125}]
    assert list(run.predict(new).prediction) == list(map(exported(run), new))
    assert list(run.predict(new).prediction) == ["low", "low", "high"]
    book = workbook([["dose", "effect"], [1.125, "low"], [5.125, "high"]])
    assert run.evaluate({"env.path": book})["test"]["mean"] == 1


@pytest.mark.parametrize("words", [("no", "yes"), (0, 1)])
def test_a_yes_is_one_in_any_words(train, words):
    saved([[words[n % 2], n / 7, 50 * (n % 2) + n] for n in range(60)], ["smoker", "age", "cost"])
    run = train(*BRIEF)
    rows = [{"smoker": cell, "age": 1} for cell in (True, "TRUE", "Y", 1, "yes", False, "n")]
    for answers in (run.predict(rows).prediction, map(exported(run), rows)):
        assert list(answers) == pytest.approx([57] * 5 + [7] * 2, abs=0.1)


def test_a_typed_number_can_mean_no_value(train):
    saved([[n / 7 if n % 3 else -999, "ab"[n % 3 == 0]] for n in range(60)], ["x", "y"])
    run, rows = train(*BRIEF, "env.missing=[-999]"), [{"x": -999}, {"x": 0.1}]
    assert list(run.predict(rows).prediction) == list(map(exported(run), rows)) == ["b", "a"]


def test_a_category_that_is_a_number_matches_in_any_form(train):
    rows = [[[1234, 1.5, 7][n % 3], n / 4, "abb"[n % 3]] for n in range(60)]
    book = workbook([["code", "x", "y"], *rows])
    run = train(*BRIEF, f"env.path={book}", "env.categorical=[code]")
    new = [{"code": cell, "x": 1} for cell in ("01234", 1234.0, "1.50")]
    assert list(run.predict(new).prediction) == list(map(exported(run), new)) == ["a", "a", "b"]


def test_a_bare_number_among_percentages_is_refused():
    saved([[f"{n}{'%' * (n != 5)}", "ab"[n % 2]] for n in range(30)], ["x", "y"])
    with pytest.raises(qexp.InputError, match="line 7: 5 stands among the percentages of x"):
        _ = task().space


def test_predict_counts_the_cells_that_it_does_not_know(train, cli):
    rows = [["nsw"[n % 3], f"{n}%", "pq"[n % 3 == 1 and n > 30]] for n in range(99)]
    saved(rows, ["ward", "debt", "y"])
    run = train(*BRIEF, "optimizer.iterations=10")
    with warnings.catch_warnings(action="error"):
        run.predict("table.csv")
    saved([["n", 0.5], ["east", 0.5], ["W", 80], ["east", None]], ["ward", "debt"])
    said = cli("predict", run.path, "table.csv").err
    assert "in ward, the policy does not know 2 of 4 cells (a new category, first on line 3" in said
    assert "in debt, the policy does not know 2 of 4 cells" in said


def test_a_released_run_keeps_the_units_of_its_csv_file(train, cli):
    shutil.copy(RELEASED / "costs.csv", ".")
    run = qexp.load(shutil.copytree(RELEASED / "5d159c1" / "runs" / "regression", "run"))
    row = {"debt": "50%", "smoker": True, "dose": 1}
    book = workbook([list(row), [0.5, True, 1]], ["0%"])
    # Its rule is: cost = 10 * debt + 500 * smoker + 7 * dose.
    for rows in ([row], [row | {"debt": 50}], book):
        assert run.predict(rows).prediction[0] == 1007
    assert exported(run)(row) == 1007
    assert cli("predict", "run", book).out.splitlines()[1] == "50%,True,1,1007"
    for init in ("run", "run/rules.txt"):
        later = train(
            "env=csv",
            "env.path=costs.csv",
            "env.label=cost",
            f"init={init}",
            "optimizer.iterations=1",
        )
        assert later.predict([row]).prediction[0] == pytest.approx(1007, abs=5)
        assert later.predict([row | {"debt": 50}]).prediction[0] == pytest.approx(1007, abs=5)


def with_stored_value(name, value):
    """Give each formula a value, which openpyxl cannot write."""
    with zipfile.ZipFile(io.BytesIO(Path(name).read_bytes())) as old:
        parts = {part: old.read(part) for part in old.namelist()}
    with zipfile.ZipFile(name, "w") as new:
        for part, content in parts.items():
            new.writestr(part, content.replace(b"<v />", b"<v>%d</v>" % value))


@pytest.mark.parametrize("stored", [None, 0, 7])
def test_a_formula_needs_its_value(stored):
    rows = [["=3+4" if n == 4 else n / 9, n / 3, "ab"[n % 2]] for n in range(30)]
    path = f"env.path={workbook([['rate', 'x', 'y'], *rows])}"
    if stored is not None:
        with_stored_value("table.xlsx", stored)
    if stored:
        assert task(path).space.features[0].high == 7
        return
    with pytest.raises(qexp.InputError, match="cell A6 of rate is a formula"):
        _ = task(path).space
    assert len(task(path, "env.ignore=[rate]").space.features) == 1


def test_merged_cells_share_their_value():
    rows = [["north" if n < 15 else "south", n / 4, "ab"[n % 2]] for n in range(30)]
    saved(rows, ["ward", "x", "y"])
    merged = ["A1:C1", "A3:A17", "A18:A32", "A34:C34"]
    workbook([["Wards"], ["ward", "x", "y"], *rows, [], ["Counted by hand"]], merged=merged)
    assert np.array_equal(task("env.path=table.xlsx").dataset.features, task().dataset.features)


def test_a_far_cell_takes_no_room():
    workbook([["x", "y"], *([n / 3, "ab"[n % 2]] for n in range(30))])
    book = openpyxl.load_workbook("table.xlsx")
    book.active.cell(100_000, 900, "stray")
    book.save("table.xlsx")
    tracemalloc.start()
    try:
        with pytest.warns(QexpWarning, match="no label were left out: 1 of"):
            assert len(task("env.path=table.xlsx").dataset.labels) == 30
        assert tracemalloc.get_traced_memory()[1] < 100e6
    finally:
        tracemalloc.stop()


def sales():
    return [["ABC"[n % 3], n / 4, 0.75 * n] for n in range(100)]


def test_a_total_is_no_row_of_a_regression():
    saved([*sales(), ["Total", None, sum(row[2] for row in sales())]], ["shop", "a", "y"])
    with pytest.warns(QexpWarning, match="Line 102 was left out, since its y is the total"):
        assert sorted(task().dataset.labels) == [row[2] for row in sales()]


@pytest.mark.parametrize(("place", "name"), [(1, "a"), (2, "y")])
def test_a_stray_number_is_named(place, name):
    rows = sales()
    saved(rows, ["shop", "a", "y"])
    assert not task().loaded.warnings
    rows[40][place] *= 100
    saved(rows, ["shop", "a", "y"])
    with pytest.warns(QexpWarning, match=f"On line 42, {name} is so far"):
        _ = task().space


def test_rules_may_give_an_action_by_its_index(train):
    Path("rules.txt").write_text("if velocity > 0 then 2\nelse 0\n")
    run = train("env=mountaincar", "init=rules.txt", "optimizer.iterations=0")
    assert [run.policy.act([-0.5, speed]) for speed in (0.01, -0.01)] == [2, 0]
