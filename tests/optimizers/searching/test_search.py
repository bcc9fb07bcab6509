import numpy as np
import pytest

from qexp.core.cost import Meter
from qexp.evaluation.objective import Objective
from qexp.evaluation.race import Race
from tests.paper import parts_for


def test_racing_saves_steps_and_keeps_the_survivors_scores():
    parts = parts_for("env=cartpole")
    candidates = parts.policy.express(parts.policy.random_genomes(np.random.default_rng(0), 400))

    def scored(first_round, cutoff):
        meter = Meter()
        race = Race(Objective(parts.task, meter), np.arange(256), first_round)
        return race(candidates, cutoff).mean, meter.cost.curve_steps

    full, full_steps = scored(0, -np.inf)
    cutoff = np.sort(full)[-3]
    raced, raced_steps = scored(16, cutoff)
    assert raced_steps < full_steps / 2
    assert raced[full >= cutoff] == pytest.approx(full[full >= cutoff], rel=0.01)
    assert (raced[full < cutoff] < cutoff).all()


@pytest.mark.slow
def test_a_lucky_training_score_stops_only_the_papers_protocol(train):
    setting = (
        "env=blackjack",
        "optimizer.episodes=4",
        "optimizer.common_seeds=false",
        "optimizer.iterations=10",
        "optimizer.fitness=sampled",
    )
    trusting, checking = train(*setting, "protocol=paper"), train(*setting)
    for run in (trusting, checking):
        assert max(row["train/mean"] for row in run.metrics) > -0.05 > run.result["test"]["exact"]
        assert not run.result["solved"]
    assert trusting.result["iterations"] < checking.result["iterations"] == 10


@pytest.mark.parametrize(
    ("asked", "used"), [("auto", "exact"), ("sampled", "sampled"), ("gymnasium", "sampled")]
)
def test_the_result_records_the_kind_of_fitness(train, asked, used):
    few = "optimizer.episodes=1", "optimizer.validation_episodes=1"
    result = train("env=grid_4x3", f"optimizer.fitness={asked}", *few).result
    assert (result["train"]["fitness"], result["solved"]) == (used, True)
    assert (result["cost"]["env_steps"] == 0) == (used == "exact")


@pytest.mark.parametrize("fitness", ["exact", "sampled"])
def test_on_a_flat_fitness_the_more_promising_rank_first(fitness):
    setting = "env=frozenlake8x8", "env.kwargs.is_slippery=false", f"optimizer.fitness={fitness}"
    chc = parts_for(*setting, "policy.max_rules=3", "optimizer.population=20").optimizer
    chc.start()
    chc.stage_changed(1)
    flat = chc.pool.scores[chc.pool.scores[:, 0] == 0, 1].tolist()
    assert flat == sorted(flat, reverse=True) and flat[0] > flat[-1]


@pytest.mark.parametrize("task", ["", "env.wrappers=[tests.own_envs:Counted]"])
def test_a_limit_cuts_episodes_short_on_every_path(task):
    parts = parts_for("env=mountaincar", *task.split())
    objective, idle = parts.bench.objective(), parts.policy.as_candidates()
    assert objective(idle, np.arange(3), 17).returns.tolist() == [[-17] * 3]
    assert objective(idle, np.arange(3), 999).returns.tolist() == [[-200] * 3]


def test_a_polish_gets_more_episodes_as_the_search_goes_on(train):
    flat = "env=mountaincar optimizer.polish_steps=5 optimizer.polish_episodes=1"
    more = "optimizer.polish_every=1 optimizer.polish_doublings=1 optimizer.iterations=8"
    run = train(*flat.split(), *more.split(), "optimizer.early_stop=false")
    steps = np.diff([row["env_steps"] for row in run.metrics])
    # After one generation of CHC, 24 candidates take five steps an episode.
    assert steps[1:].tolist() == [120] * 3 + [240] * 4


def test_exploring_starts_train_from_every_state_but_score_from_the_start(train):
    result = train("env=grid_4x3", "optimizer.exploring_starts=true").result
    assert result["validation"]["mean"] == result["test"]["exact"] == 170
    assert result["train"]["mean"] != 170


def test_without_early_stop_the_whole_budget_is_spent(train):
    result = train(
        "env=frozenlake", "optimizer.early_stop=false", "optimizer.iterations=600"
    ).result
    assert (result["iterations"], result["solved"]) == (600, True)
