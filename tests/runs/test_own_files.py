"""qexp replaces, moves and deletes only the files that it wrote and that nobody has changed."""

import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import qexp
from qexp.core.errors import InputError
from qexp.core.outputs import publish, require_free
from tests.conftest import QUICK, RELEASED

SMALL = ["env=grid_4x3", "policy=table", "optimizer.iterations=5", "evaluation.points=2"]
RULES = ["env=cartpole", "optimizer.iterations=1", "optimizer.population=4"]
MINE = "written by hand\n"
NAMES = st.sampled_from(["a.tex", "a_qexp.tex", "a_qexp2.tex", "b"])


def plant(folder, *names):
    for name in names:
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_text(MINE)
    return lambda: all(Path(folder, name).read_text() == MINE for name in names)


@pytest.mark.filterwarnings("ignore:Kept")
@given(st.lists(st.tuples(st.booleans(), NAMES), max_size=10))
def test_no_order_of_writing_loses_a_users_file(steps):
    with tempfile.TemporaryDirectory() as name:
        folder, mine = Path(name), {}
        for number, (by_user, file) in enumerate(steps):
            if by_user:
                mine[file] = f"mine {number}"
                (folder / file).write_text(mine[file])
            else:
                (path,) = publish(folder, {file: str(number)})
                assert path.read_text() == str(number) and (path.name == file) == (file not in mine)
            assert all((folder / each).read_text() == text for each, text in mine.items())


def test_a_file_that_the_user_named_is_refused():
    publish(Path(), {"answers.csv": "1"})
    require_free(Path("answers.csv"), "--output")
    plant(".", "answers.csv")
    with pytest.raises(InputError, match="--output"):
        require_free(Path("answers.csv"), "--output")


def test_reports_and_exports_keep_own_and_edited_files(cli, train):
    run = train(*SMALL)
    intact = plant("paper", "report.tex", "figures/grid_4x3_iteration.pdf")
    assert "report_qexp.tex" in cli("report", run.path, "-o", "paper").err
    edited = plant("paper", "report.html")
    assert "report_qexp.html" in cli("report", run.path, "-o", "paper").out
    assert intact() and edited() and "tabular" in Path("paper/report_qexp.tex").read_text()
    intact = plant(run.path, "policy.py")
    assert "policy_qexp.py" in cli("export", run.path).out and intact()


@pytest.mark.slow
def test_pictures_explanations_and_studies_keep_them(cli):
    intact = plant("run", "learning_curve.png", "policy_map.png", "explanation.txt", "episode.gif")
    cli(*QUICK, *SMALL, "evaluation.pictures=true", "hydra.run.dir=run")
    cli("explain", "run")
    assert intact() and Path("run/learning_curve_qexp.png").exists()
    intact = plant("study", "best.yaml", "summary.json", "history.png")
    small = "sweep.trials=2", "sweep.seeds=1", "sweep.confirm_seeds=0", "optimizer.iterations=5"
    cli("sweep=grover", "env=grid_4x3", "logger=none", *small, "sweep.dir=study")
    assert intact() and "--config-name best_qexp" in Path("study/best_qexp.yaml").read_text()


@pytest.mark.parametrize("name", ["rules.txt", "policy.json", "config.yaml", "metrics.jsonl"])
def test_a_new_run_refuses_a_folder_that_holds_one_of_its_names(cli, name):
    intact = plant(".", name, ".notes.tmp")
    assert name in cli(*QUICK, *SMALL, "hydra.run.dir=.", status=2).err and intact()


def test_further_training_moves_only_its_own_files(cli, train):
    run = train(*SMALL)
    cli("export", run.path)
    intact = plant(run.path, "photo.png", "policy.md")
    cli("resume", run.path, "optimizer.iterations=8")
    assert intact() and (run.path / "earlier/iteration_5/policy.py").exists()


def test_folders_without_a_record_lose_nothing(cli):
    shutil.copytree(RELEASED / "format1/runs/grover", "run")
    intact = plant("run", "policy.py", "report.csv")
    cli("export", "run")
    cli("report", "run")
    assert intact() and Path("run/policy_qexp.py").exists() and Path("run/report_qexp.csv").exists()


def test_rules_of_a_run_carry_its_past_and_resume_names_an_edit(cli, train):
    run = train(*RULES)
    rules, steps = run.path / "rules.txt", run.result["cost"]["env_steps"]
    angle, (left, right) = run.policy.space.features[2].name, run.policy.space.actions
    rules.write_text(edit := f"if {angle} > 0.125 then {right}\nelse {left}\n")
    assert "init=" in cli("resume", run.path, "optimizer.iterations=3", status=2).err
    result = (run.path / "result.json").read_text()
    (run.path / "result.json").write_text(result.replace('"finished"', '"interrupted"'))
    assert "init=" in cli("resume", run.path, status=2).err and rules.read_text() == edit
    (run.path / "result.json").write_text(result.replace('"access": []', '"access": ["model"]'))
    later = train(f"init={rules}", "optimizer.iterations=0").result
    assert later["init"]["env_steps"] == steps > 0 and later["access"] == ["model"]
    assert qexp.load(run.path).result["status"] == "finished"
