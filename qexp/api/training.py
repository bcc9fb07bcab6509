"""One run, and what can be known of it beforehand."""

from qexp.api.estimates import announce
from qexp.api.own import EnvMaker, Own, OwnCircuit
from qexp.api.progress import Callback, watching
from qexp.api.run import Run
from qexp.api.shown import tidy_warnings
from qexp.api.words import Folder, Overrides, path_of
from qexp.config.catalogue import summary_of
from qexp.config.composer import CHOICES, Composer, Job
from qexp.core.arrays import Data
from qexp.core.errors import InputError, Stopped
from qexp.core.notices import gathering
from qexp.experiment.training import train


@tidy_warnings()
def run(
    overrides: Overrides = (),
    *,
    env: "EnvMaker | None" = None,
    circuit: "OwnCircuit | None" = None,
    callback: Callback | None = None,
    progress: bool | None = None,
    config_dir: Folder | None = None,
    config_name: str = "config",
) -> Run:
    """Train and test one policy.

    `overrides` is a dict, or a list of the command line's words. `env` is a function or a class
    that makes a Gymnasium env. `circuit` is a QuantumCircuit, or a function that makes one from the
    number of inputs. `callback` gets each row of metrics, and ends training by returning True.
    """
    if callback is not None and not callable(callback):
        raise InputError("callback= takes a function of one row of metrics, such as print.")
    own = Own(env, circuit)
    with own.composing(overrides, config_dir, config_name) as (composer, words):
        job = composer.job(words)
        try:
            run_job(composer, job, progress, callback)
        except Stopped as error:
            argument = "" if env is None else ", env=..."
            again = f"qexp.load({str(job.folder)!r}{argument}).resume(...)"
            raise Stopped(f"{error}\nIn Python: {again}", error.exit_status) from None
    return Run(job.folder, True, composer.config_dir, own)


def run_job(composer: Composer, job: Job, progress: bool | None, callback: Callback | None) -> None:
    announce(composer, job.config)
    with watching(job.config, progress, callback) as watcher, gathering(job.warnings):
        train(job.config, job.folder, watcher)


def compose(
    overrides: Overrides = (),
    *,
    env: "EnvMaker | None" = None,
    circuit: "OwnCircuit | None" = None,
    config_dir: Folder | None = None,
    config_name: str = "config",
) -> Data:
    """Every key with the value that a run would have. Nothing is trained."""
    with Own(env, circuit).composing(overrides, config_dir, config_name) as (composer, words):
        return composer.plain(composer.compose(words))


def estimate(
    overrides: Overrides = (),
    *,
    env: "EnvMaker | None" = None,
    circuit: "OwnCircuit | None" = None,
    config_dir: Folder | None = None,
    config_name: str = "config",
) -> Data:
    """What training would take on a device, with [low, high] for each count. Nothing is sent."""
    from qexp.config.estimating import estimate_of_training

    with Own(env, circuit).composing(overrides, config_dir, config_name) as (composer, words):
        return estimate_of_training(composer, words)[1]


def options(
    policy: str | None = None, *, config_dir: Folder | None = None
) -> dict[str, dict[str, str]]:
    """Each group's options, with a line on each. With `policy`, only those that go with it."""
    catalogue = Composer(path_of(config_dir)).catalogue
    found = {
        group: {name: summary_of(path) for name, path in catalogue.options(group).items()}
        for group in (*CHOICES, "sweep")
    }
    if policy is not None:
        catalogue.find("policy", policy)
        for group, names in catalogue.partners(policy).items():
            found[group] = {name: found[group][name] for name in names}
    return found
