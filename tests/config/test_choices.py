from pathlib import Path

import hydra
import pytest
from hydra.core.global_hydra import GlobalHydra

from qexp import InputError
from qexp.config import facts, source
from qexp.config.composer import Composer
from qexp.core.files import to_yaml
from qexp.core.nested import flatten


def composed(line, **files):
    for name, text in files.items():
        path = Path("lab", f"{name.replace('__', '/')}.yaml")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    composer = Composer(Path("lab") if files else None, "root" if "root" in files else "config")
    return flatten(composer.plain(composer.compose(line.split())))


WARM = {"policy.kind": "warm", "optimizer.huber": 20, "backend.reads": 16}
RULE_LIST = {"policy._target_": "qexp.policies.rule_list.RuleList", "policy.max_rules": 1}


@pytest.mark.parametrize(
    ("line", "wanted"),
    [
        ("", RULE_LIST),
        ("encoding=learned", {"policy._target_": "qexp.policies.qrbs.RuleSystem"}),
        ("policy=rbm", {"policy.kind": "cold", "optimizer.name": "td", "backend.reads": 8}),
        ("policy=rbm optimizer=ddqn", WARM | {"encoding.name": "factored"}),
        ("policy=dbm encoding=factored", WARM),
        ("policy=qbm env=grid_4x3 env.agents=2", {"policy.kind": "warm"}),
        ("policy=qbm env=grid_4x3 env.agents=2 optimizer=td", {"policy.kind": "cold"}),
        ("policy=dqn", {"optimizer.huber": 1}),
        ("policy=rbm protocol=paper", {"policy.units": "spin", "encoding.name": "bins"}),
        ("protocol=paper", {"policy.max_rules": 6, "encoding.name": "angle"}),
    ],
)
def test_documented_lines_keep_their_meaning(line, wanted):
    assert composed(line).items() >= wanted.items()


def test_choices_made_in_files_count_like_typed_ones():
    root = "defaults: [config, _self_, override policy: rbm, override optimizer: ddqn]"
    assert composed("", root=root).items() >= WARM.items()


def test_an_option_built_on_another_has_its_blocks_and_wins_over_them():
    files = {"encoding__plain": "defaults: [sharp]\nterms: 1"}
    assert composed("encoding=plain", **files).items() >= RULE_LIST.items()
    files = {"backend__long": "defaults: [neal]\nsweeps: 99"}
    config = composed("policy=rbm optimizer=ddqn backend=long", **files)
    assert (config["backend.reads"], config["backend.sweeps"]) == (16, 99)


@pytest.mark.parametrize("block", ["3", "{rbm: {reads: 1}}", "{policy=rbm: 3}"])
def test_a_wrong_block_is_refused_with_the_form(block):
    with pytest.raises(InputError, match="write when as in"):
        composed("backend=mine", backend__mine=f"defaults: [neal]\nwhen: {block}")


def test_a_key_of_another_encoding_names_that_encoding():
    with pytest.raises(InputError, match="add encoding=learned"):
        Composer().config(["encoding.qubits=2"])


def test_an_applications_own_hydra_is_left_alone(tmp_path):
    (tmp_path / "config.yaml").write_text("theirs: 1")
    source._loader.cache_clear()
    with hydra.initialize_config_dir(str(tmp_path), version_base="1.3"):
        assert composed("")["env.name"] == "cartpole"
        assert hydra.compose("config") == {"theirs": 1}
    assert not GlobalHydra.instance().is_initialized()


def test_an_edited_defaults_list_is_read_anew():
    root = "defaults: [config, _self_, override policy: rbm, override optimizer: {}]"
    assert composed("", root=root.format("td"))["policy.kind"] == "cold"
    assert composed("", root=root.format("ddqn")).items() >= WARM.items()


def test_a_new_fact_needs_one_function_and_is_read_only_if_a_file_asks(monkeypatch):
    seen = []

    def parity(task):
        seen.append(task.step_limit)
        return "odd" if task.step_limit % 2 else "even"

    monkeypatch.setitem(facts.FACTS, "parity", parity)
    files = {"backend__mine": "defaults: [neal]\nwhen: {parity=odd: {sweeps: 77}}"}
    assert composed("env.max_steps=1", **files)["backend.name"] == "exact"
    assert composed("env.max_steps=3 backend=mine", **files)["backend.sweeps"] == 77
    assert composed("env.max_steps=4 backend=mine", **files)["backend.sweeps"] != 77
    assert seen == [3, 4]


def test_blocks_that_undo_each_other_are_refused():
    text = "# @package _global_\ndefaults: [vqc]\nwhen: {optimizer=ppo: {choose: {optimizer: sac}}}"
    with pytest.raises(InputError, match="undo each other"):
        composed("policy=mine", policy__mine=text)


def stored_run(line):
    """A folder with only the config of a run, which is all that composing reads of `init`."""
    Path("earlier").mkdir()
    composer = Composer()
    Path("earlier/config.yaml").write_text(to_yaml(composer.plain(composer.compose(line.split()))))


@pytest.mark.parametrize(
    ("stored", "typed"),
    [("env.agents=2", ""), ("env.agents=2", "env.agents=1"), ("", "env.agents=2")],
)
def test_defaults_follow_the_env_that_init_gives(stored, typed):
    line = f"policy=rbm optimizer=ddqn env=grid_4x3 {stored}"
    stored_run(line)
    found, wanted = composed(f"init=earlier {typed}"), composed(f"{line} {typed}")
    keys = [key for key in wanted if key.startswith(("optimizer.", "backend."))]
    assert {key: found[key] for key in keys} == {key: wanted[key] for key in keys}


def test_a_teachers_defaults_follow_its_students_env():
    line = "policy=rbm env=grid_4x3 env.agents=2"
    env = Composer().config(line.split())["env"]
    teacher = Composer().config(["policy=rbm", "env=grid_4x3"], env=env)
    assert flatten(teacher["optimizer"], "optimizer.").items() <= composed(line).items()
    assert teacher["optimizer"]["name"] == "ddqn"
