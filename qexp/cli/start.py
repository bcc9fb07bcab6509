"""The command without a verb: one run, many runs, or a study."""

import argparse

from omegaconf import DictConfig, OmegaConf

from qexp.api.run import Run
from qexp.api.training import run_job
from qexp.cli.completion import complete
from qexp.cli.verbs import resume_flags
from qexp.config.composed import config_errors, is_many
from qexp.config.composer import Composer
from qexp.config.overrides import expand, group_of
from qexp.core.errors import InputError, suggest
from qexp.core.files import to_yaml
from qexp.experiment.schema import abridged


def start(arguments: argparse.Namespace) -> None:
    """Do what the parsed command line asks, when it has no verb."""
    composer = Composer(arguments.config_dir, arguments.config_name)
    if arguments.shell_completion:
        complete(arguments.overrides)
    elif "sweep" in map(group_of, arguments.overrides):
        _sweep(composer, arguments)
    else:
        _train(composer, arguments)


def _train(composer: Composer, arguments: argparse.Namespace) -> None:
    overrides = arguments.overrides
    first = expand(overrides)[0]
    composed = composer.compose(first)
    if arguments.cfg:
        _print_config(composer, composed, arguments)
    elif arguments.multirun or is_many(composed):
        from qexp.api.multirun import run_all

        run_all(composer, overrides, composed, then=lambda report: print(f"\n{report}"))
    else:
        job = composer.job(overrides, composed if first == overrides else None)
        with resume_flags(arguments.config_dir):
            run_job(composer, job, progress=True, callback=None)
        print(f"\n{Run(job.folder, trust=True).summary()}")


def _sweep(composer: Composer, arguments: argparse.Namespace) -> None:
    from qexp.api.tuning import study_of, tune

    if arguments.multirun:
        raise InputError("A sweep makes its own runs. Leave out -m, and use sweep.workers=N.")
    study = study_of(composer, arguments.overrides)
    if arguments.cfg:
        print(to_yaml(study.base | {"sweep": study.spec.public()}), end="")
    else:
        print(f"\n{tune(study, arguments.overrides)}")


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
