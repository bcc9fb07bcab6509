"""The command without a verb: one run, many runs, or a study."""

import argparse

from omegaconf import DictConfig, OmegaConf

from qexp.cli import console
from qexp.cli.estimates import announce
from qexp.config.composer import Composer, config_errors, is_many
from qexp.config.overrides import expand, group_of
from qexp.core.errors import InputError, suggest
from qexp.core.files import to_yaml
from qexp.experiment.schema import abridged
from qexp.experiment.training import train


def start(arguments: argparse.Namespace) -> None:
    composer = Composer(arguments.config_dir, arguments.config_name)
    overrides: list[str] = arguments.overrides
    if arguments.shell_completion:
        from qexp.cli.completion import complete

        return complete(overrides)
    if any(group_of(text) == "sweep" for text in overrides):
        from qexp.cli.sweep import sweep

        return sweep(composer, arguments)
    first = expand(overrides)[0]
    composed = composer.compose(first)
    if arguments.cfg:
        _print_config(composer, composed, arguments)
    elif arguments.multirun or is_many(composed):
        from qexp.cli.multirun import multirun

        multirun(composer, overrides, composed)
    else:
        job = composer.job(overrides, composed if first == overrides else None)
        announce(composer, job.config)
        with console.progress(job.config) as watcher, console.resume_flags(arguments.config_dir):
            run = train(job.config, job.folder, watcher)
        console.print_summary(run)
    return None


def _print_config(composer: Composer, composed: DictConfig, arguments: argparse.Namespace) -> None:
    shown = {} if arguments.cfg == "hydra" else abridged(composer.plain(composed))
    extra = {"job": ["experiment"], "hydra": ["hydra"], "all": ["experiment", "hydra"]}
    composed.hydra.job.num = 0
    with config_errors():
        for key in filter(composed.__contains__, extra[arguments.cfg]):
            shown[key] = OmegaConf.to_container(composed[key], resolve=arguments.resolve)
    if (part := arguments.package) and part not in shown:
        raise InputError(f"--package {part} is not a part of the config. {suggest(part, shown)}")
    print(to_yaml(shown[part] if part else shown), end="")
