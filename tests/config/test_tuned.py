from pathlib import Path

import pytest

from qexp import InputError
from qexp.config.composer import Composer
from qexp.core.locations import CONF


def config_of(text, *overrides, name="mine"):
    Path("lab/env").mkdir(parents=True, exist_ok=True)
    Path(f"lab/env/{name}.yaml").write_text(text)
    return Composer(Path("lab")).config([f"env={name}", *overrides])


@pytest.mark.parametrize("policy", ["qrbs", "mlp", "table"])
def test_a_copy_of_an_env_file_trains_with_the_same_values(policy):
    copied = config_of((CONF / "env/cartpole.yaml").read_text(), f"policy={policy}")
    copied["env"]["name"] = "cartpole"
    assert copied == Composer().config([f"policy={policy}"])


def test_values_are_inherited_and_the_command_line_wins():
    text = "defaults: [cartpole]\nenv: {solved: 400}\ntuned: {search: {racing: 8}, qrbs: null}"
    config = config_of(text, "optimizer.iterations=7")
    optimizer = [config["optimizer"][key] for key in ("episodes", "racing", "iterations")]
    assert (optimizer, config["policy"]["max_rules"]) == ([256, 8, 7], 10)


def test_a_folder_of_tuned_files_still_counts():
    Path("lab/tuned/qrbs").mkdir(parents=True)
    Path("lab/tuned/qrbs/mine.yaml").write_text("max_rules: 3")
    assert config_of("defaults: [cartpole]\nenv: {}")["policy"]["max_rules"] == 3


def test_a_misspelt_entry_is_refused():
    with pytest.raises(InputError, match="Did you mean search"):
        config_of("defaults: [cartpole]\nenv: {}\ntuned: {serach: {racing: 8}}")
