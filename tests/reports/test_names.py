import shutil
from pathlib import Path

import pandas
import pytest

import qexp
from qexp.reports.figures import fitted
from qexp.reports.groups import Group, label_across_envs, label_all
from qexp.reports.naming import Names
from qexp.reports.plain import plain_word
from tests.reports.test_paper import invent
from tests.reports.test_report import HOSTILE, SMALL

RATES = "0.5", "0.25", "1"


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    root = tmp_path_factory.mktemp("names")
    model = qexp.run([*SMALL, f"hydra.run.dir={root / 'model'}"]).path
    for rate in RATES:
        invent(model, root / "all" / rate, [1, 2], {"rate": float(rate)})
    qexp.run([*SMALL, "policy=grover", f"hydra.run.dir={root / 'all' / 'grover'}"])
    return root / "all"


@pytest.fixture
def runs(stored):
    return shutil.copytree(stored, "all")


def test_people_read_plain_names_and_programs_read_keys(runs):
    report = qexp.report(runs)
    for name in ("report.html", "report.md", "report.tex"):
        text = Path(runs, name).read_text().replace("{-}", "-")
        assert "Q-table, rate 0.25" in text and "Grover agent" in text and "Grid 4x3" in text
    assert "policy=" not in Path(runs, "report.tex").read_text() + report._repr_html_()
    assert report.table.setting[1] == "policy=table optimizer.rate=0.25"


@pytest.mark.figures
@pytest.mark.slow
def test_no_figure_has_a_key_in_it(runs, monkeypatch):
    from matplotlib.text import Text

    texts, draw = set(), Text.draw
    monkeypatch.setattr(Text, "draw", lambda self, to: texts.add(self.get_text()) or draw(self, to))
    qexp.report(runs, labels={"policy=grover": "Ours"})
    assert {"Ours", "Q-table, rate 0.25"} <= texts
    assert not [text for text in texts if "=" in text or "_" in text or "Grover" in text]


def test_labels_rename_everywhere_and_set_the_order(cli, runs):
    labels = [
        "optimizer.rate=0.50 policy=TABLE:Ours: tuned",
        "policy=grover:Theirs",
        "policy=table:Plain",
        "env=grid_4x3:Small map",
    ]
    cli("report", runs, *(word for label in labels for word in ("--label", label)))
    names = ["Ours: tuned", "Theirs", "Plain, rate 0.25", "Plain, rate 1"]
    table = pandas.read_csv("all/report.csv")
    assert table.setting.tolist() == names and set(table.env) == {"Small map"}
    for name, column in (("seeds", "setting"), ("efficiency", "setting"), ("comparisons", "a")):
        found = pandas.read_csv(f"all/{name}.csv")[column].unique().tolist()
        assert found == names[: len(found)]
    assert qexp.curves(runs, labels=labels).setting.unique().tolist() == names


def test_a_label_may_name_a_value_that_all_runs_share(runs):
    table = qexp.table(runs, labels={"policy=grover backend=exact": "Ours"})
    assert table.setting[0] == "Ours"


def test_a_setting_has_one_row_across_envs_though_only_one_env_has_its_rival():
    settings = [("a", "ppo"), ("b", "ppo"), ("b", "sac")]
    groups = [
        Group({"env.name": env, "policy.name": "mlp", "optimizer.name": optimizer})
        for env, optimizer in settings
    ]
    label_all(groups)
    assert groups[0].label == "policy=mlp"
    across = [label_across_envs(group, groups) for group in groups]
    assert across == [f"policy=mlp optimizer={optimizer}" for _, optimizer in settings]


def test_names_leave_out_the_envs_defaults_and_a_curve_takes_no_label_of_one_point(train):
    train(*SMALL, "hydra.run.dir=both/usual")
    train(*SMALL, "env.p=0.55", "env.solved=3", "hydra.run.dir=both/changed")
    table = qexp.report("both").table
    assert set(table.setting) == {"policy=table", "policy=table env.p=0.55 env.solved=3"}
    ranges = [[-2.4, 2.4], [-2.0, 2.0], [-0.21, 0.21], [-2.0, 2.0]]
    circuit = {"env.name": "cartpole", "policy.name": "vqc"}
    groups = [Group(circuit | {"env.ranges": own}) for own in (ranges, [[-1, 1]])]
    label_all(groups)
    names = Names(groups, {f"env.ranges={ranges}": "Usual"})
    assert [names.setting(group.label) for group in groups] == [
        "Usual",
        "Variational circuit, ranges [[-1, 1]]",
    ]
    assert names.setting("policy=vqc") == "Variational circuit"


def test_long_names_stay_distinct_in_a_figure():
    ranges = [[-1.25, 1.25]] * 20
    names = [f"Circuit, ranges {ranges}, {layers} layers" for layers in (2, 3)]
    names += [f"Circuit, ranges {[*ranges, [0, last]]}" for last in (1, 2)]
    short = fitted(names, 26)
    assert "2 layers" in short[0] and "3 layers" in short[1]
    assert len(set(short)) == 4 and max(map(len, short)) < 120


def test_a_label_stays_text(runs):
    report = qexp.report(runs, labels={"policy=grover": HOSTILE})
    assert "<img src=x" not in report.page.read_text() + report._repr_html_()
    assert pandas.read_csv("all/report.csv").setting[0] == f"'{HOSTILE}"


@pytest.mark.parametrize(
    ("labels", "advice"),
    [
        (["policy=vqc:Ours"], "These runs have: policy=grover; policy=table"),
        (["Ours"], "has no name"),
        (["policy=grover: "], "is empty"),
        (["policy=grover:Ours", "optimizer.rate=0.25:Ours"], "both be called Ours"),
    ],
)
def test_a_label_that_cannot_hold_is_refused_before_anything_is_written(runs, labels, advice):
    with pytest.raises(qexp.InputError, match=advice):
        qexp.report(runs, labels=labels)
    assert not Path("all/figures").exists()


@pytest.mark.parametrize(
    ("word", "plain"),
    [
        ("policy.reuploading=false", "no re-uploading"),
        ("policy.layers=1", "1 layer"),
        ("backend.shots=1024", "1,024 shots"),
        ("optimizer.learning_rate=0.01", "learning rate 0.01"),
        ("env.kwargs.wind=2", "wind 2"),
        ("twin=learned", "learned twin"),
        ("curriculum=none", "no curriculum"),
        ("policy.circuit=lab:ring", "ring"),
        ("training.backend=exact", "trained with exact simulator"),
        ("policy=my_own", "my_own"),
    ],
)
def test_plain_words(word, plain):
    assert plain_word(word) == plain
