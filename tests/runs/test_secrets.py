"""No secret is stored or sent, and no stranger's folder reads one."""

import os
from pathlib import Path
from unittest import mock

import pytest

import qexp
from qexp.core.redaction import redacted
from qexp.core.secrets import with_references
from tests.conftest import QUICK, spawn
from tests.locked_env import SECRET
from tests.tracking.mock_wandb import MockServer

ENV = ["env=gym", "env.id=tests.locked_env:Locked-v0"]
SMALL = [*QUICK, *ENV, "policy=table", "optimizer.iterations=5", "evaluation.points=2"]
FROM_VARIABLE = "env.kwargs.api_key=${oc.env:KEY}"


@pytest.fixture(autouse=True)
def key():
    with mock.patch.dict(os.environ, KEY=SECRET):
        yield


def leaks():
    paths = list(Path().rglob("*"))
    return [
        p for p in paths if SECRET in str(p) or (p.is_file() and SECRET.encode() in p.read_bytes())
    ]


@pytest.mark.parametrize(
    "override",
    [
        FROM_VARIABLE,
        f"env.kwargs.password={SECRET}",
        f"env.kwargs.url='https://me:{SECRET}@host/db'",
        f"env.kwargs.url='https://host/db?page=1&token={SECRET}'",
        "env.kwargs.greeting='Bearer ${oc.env:KEY}'",
        f"env.kwargs={{headers:{{X-Api-Key:{SECRET}}}}}",
    ],
)
@pytest.mark.slow_after_first
def test_a_secret_is_in_no_file_and_the_run_goes_on(cli, override):
    cli(*SMALL, override, "logger=wandb", "hydra.run.dir=runs/a")
    cli("resume", "runs/a", "optimizer.iterations=8", "--trust")
    cli("evaluate", "runs/a", override, "--trust")
    cli(*QUICK, "init=runs/a", ENV[1], override, "optimizer.iterations=1", "hydra.run.dir=runs/b")
    cli("report", "runs")
    assert not leaks() and qexp.load("runs/a").result["iterations"] == 8


def test_a_folder_reads_the_environment_only_with_trust(cli, train):
    run = train("env=grid_4x3", "policy=table", "optimizer.iterations=2")
    text = (run.path / "config.yaml").read_text()
    changed = text.replace("  attributes: {}", "  attributes: {name: '${oc.env:KEY}'}")
    (run.path / "config.yaml").write_text(changed)
    for words in (["evaluate"], ["explain"], ["estimate"], ["resume", "optimizer.iterations=3"]):
        assert "--trust" in cli(words[0], run.path, *words[1:], status=2).err
    assert "not taken over" in cli(f"init={run.path}", status=2).err
    del os.environ["KEY"]
    assert "export KEY=" in cli("evaluate", run.path, "--trust", status=2).err


def test_errors_and_folder_names_hold_none(cli):
    typed = f"env.kwargs.token={SECRET}"
    failing = "env.kwargs.fails_after=200", "optimizer.iterations=5000", "hydra.run.dir=failed"
    printed = cli(*SMALL, typed, *failing, status=1).err
    assert "lost" in printed and SECRET not in printed
    assert "lost" in qexp.load("failed").result["error"]
    for given in (typed, FROM_VARIABLE):
        cli(*SMALL, given, "hydra.run.dir=${hydra.job.override_dirname}")
    assert not leaks()


@pytest.mark.slow
def test_teachers_stages_multiruns_and_studies_hold_none(cli):
    stages = f"curriculum.stages=[{{at:0}},{{at:0.5,env:{{kwargs:{{token:{SECRET}2}}}}}}]"
    cli(*SMALL, FROM_VARIABLE, stages, "hydra.run.dir=staged")
    cli("evaluate", "staged", "--trust")
    student = "policy=tree", "optimizer.teacher=table", "teacher.optimizer.iterations=5"
    cli(*QUICK, *ENV, FROM_VARIABLE, *student, "optimizer.samples=20", "hydra.run.dir=taught")
    many = "-m", *SMALL, f"env.kwargs.token={SECRET}", "seed=0,1", "hydra.sweep.dir=many"
    launcher = "hydra/launcher=submitit_local", "hydra.output_subdir=.hydra"
    with mock.patch.dict(os.environ, PYTHONPATH=str(Path(__file__).parents[2])):
        cli(*many, *launcher)
    assert "2 already finished" in cli(*many).out
    small = "sweep.trials=2", "sweep.seeds=1", "sweep.confirm_seeds=1", "optimizer.iterations=5"
    cli("sweep=grover", *ENV, FROM_VARIABLE, *small, "evaluation.episodes=5", "sweep.dir=study")
    cli("--config-dir", "study", "--config-name", "best", "hydra.run.dir=best")
    assert not leaks()


@pytest.mark.slow
def test_wandb_is_sent_none(monkeypatch):
    with MockServer() as server:
        monkeypatch.setenv("WANDB_API_KEY", "k" * 40)
        monkeypatch.setenv("WANDB_BASE_URL", server.url)
        monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
        named = "logger=wandb", "logger.name=try-${env.kwargs.api_key}", "hydra.run.dir=run"
        process = spawn(*SMALL, FROM_VARIABLE, f"env.kwargs.token={SECRET}2", *named)
        assert process.wait(120) == 0, process.stdout.read()
        server.shutdown()
    sent = str(server.bodies)
    assert "oc.env:KEY" in sent and SECRET not in sent and not leaks()


def test_what_is_no_secret_is_stored_as_it_is(tmp_path):
    os.environ |= {"KEY_FILE": str(tmp_path), "LEVEL": "hard", "API_KEY": str(tmp_path)}
    kwargs = {"credentials": str(tmp_path), "level": "hard", "token": "X", "secret": 123456}
    kwargs |= {"max_tokens": 9, "key": "red", "url": "http://host:80/?mail=a@b"}
    config = {"env": {"_target_": "qexp.envs.task.Task", "kwargs": kwargs}}
    assert with_references(config, ["KEY_FILE", "LEVEL", "API_KEY"]) == config


def stored(kwargs):
    return with_references({"env": {"_target_": "qexp.envs.task.Task", "kwargs": kwargs}})


@pytest.mark.filterwarnings("ignore:The secret in")
@pytest.mark.parametrize(
    "name",
    [
        "api_keys",
        "token_ibm",
        "password2",
        "apiKeys",
        "IBMToken",
        "dbpassword",
        "password_db",
        "tokens",
        "secret_2",
        "api_key_of_lab",
        "credentials_aws",
    ],
)
def test_a_secret_is_known_by_any_form_of_its_name(name):
    for value in ("made-up-value", ["made-up-value"], {"lab": "made-up-value"}):
        assert "made-up" not in str(stored({name: value}))


def test_names_that_only_resemble_a_secrets_are_ordinary():
    kwargs = {"tokens_per_step": 1000000, "key_position": "top_left", "tokenizer": "bert-base"}
    kwargs |= {"token_type": "word-piece", "password_length": 8, "secret_word": "watermelons"}
    kwargs |= {"tokens": ["circle", "square"], "num_api_keys": 3, "pass_reward": "sparse-v2"}
    kwargs |= {"auth": {"mode": "oauth2"}, "keys": ["red-key"], "author": "A. Person"}
    assert stored(kwargs)["env"]["kwargs"] == kwargs


@pytest.mark.parametrize(
    "text",
    [
        "401 for https://lab.invalid/step?page=2&api_key={}&x=1",
        "cannot reach postgres://me:{}@lab.invalid/db",
        "sent {{'Authorization': 'Bearer {}', 'page': 2}}",
        "sent Authorization: Basic {}",
        'got {{"user": "me", "token_ibm": "{}"}}',
        "Login(user='me', password='{}')",
        "X-Api-Key: {}",
        "Bearer {} was refused",
    ],
)
def test_a_secret_that_only_an_error_shows_is_masked(text):
    assert redacted(text.format("never-met.1")) == text.format("[hidden]")
    assert redacted(text.format("[hidden]")) == text.format("[hidden]")


def test_messages_lose_their_secrets_and_nothing_else():
    os.environ["LAB_TOKEN"] = "read-by-the-env"
    assert redacted("refused read-by-the-env") == "refused [hidden]"
    assert "0a1b" not in redacted("Incorrect API key provided: sk-0a1b2c3d4e5f6a7b8c9d.")
    for text in (
        "Set it first: export QEXP_API_KEY=...",
        "Write env.kwargs.api_key=${oc.env:KEY}.",
        "Invalid password: wrong length, with max_tokens=100000 and key=left",
        "Job d1a2b3c4d5e6f7a8b9c0 failed at http://lab.invalid:80/?mail=a@b",
    ):
        assert redacted(text) == text
