import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from qexp.config.composer import Composer
from qexp.core.seeds import Stream, episode_seeds
from qexp.policies.capabilities import BitGenome
from tests.paper import parts_for


def started(*overrides):
    optimizer = parts_for(*overrides).optimizer
    optimizer.start()
    optimizer.stage_changed(optimizer.iterations)
    return optimizer


@given(st.integers(0, 2**32), st.integers(1, 700))
def test_hux_swaps_exactly_half_of_the_differing_bits(seed, length):
    rng = np.random.default_rng(seed)
    mothers, fathers = rng.integers(2, size=(2, 4, length), dtype=np.uint8)
    daughters, sons = np.split(BitGenome.crossed(None, mothers, fathers, rng), 2)
    assert ((daughters != mothers).sum(axis=1) == (mothers != fathers).sum(axis=1) // 2).all()
    assert (daughters + sons == mothers + fathers).all()


def test_relatives_do_not_mate_and_a_converged_population_restarts():
    chc = started("env=frozenlake", "protocol=paper")
    chc.pool.genomes[:] = chc.pool.genomes[0]
    chc.rescore()
    evaluated = chc.bench.cost.updates
    assert chc.progress.threshold == chc.genes / 4
    for _ in range(int(chc.genes / 4)):
        chc.step()
    assert (chc.progress.restarts, chc.bench.cost.updates) == (0, evaluated)
    chc.step()
    assert chc.progress.restarts == 1
    assert len(np.unique(chc.pool.genomes, axis=0)) == chc.population


def test_a_restart_keeps_the_best_and_flips_a_share_of_its_copies():
    chc = started("env=blackjack", "encoding=learned", "optimizer.divergence=0.05")
    best = chc.pool.genomes[0].copy()
    chc._restart()
    distances = sorted((chc.pool.genomes != best).sum(axis=1))
    assert distances[:5] == [0] + [round(0.05 * chc.genes)] * 4
    assert distances[5] > chc.genes / 4
    assert chc.progress.threshold == 0.05 * 0.95 * chc.genes


def test_selection_is_elitist_and_parents_win_ties():
    chc = started("env=blackjack")
    best = []
    for _ in range(20):
        chc.step()
        best.append(chc.pool.scores[0, 0])
    assert best == sorted(best) and best[-1] > best[0]
    assert not chc.compete(chc.pool.genomes[-1:].copy())


def test_among_equal_fitness_fewer_rules_rank_first():
    chc = started("env=frozenlake", "optimizer.explore=false")
    assert len(set(chc.pool.scores[:, 0])) == 1
    sizes = chc.policy.sizes(chc.pool.genomes).tolist()
    assert sizes == sorted(sizes) and sizes[0] < sizes[-1]


def test_a_policy_is_simulated_once():
    chc = started("env=mountaincar")
    steps = chc.bench.cost.env_steps
    chc.compete(chc.pool.genomes.copy())
    assert chc.bench.cost.env_steps == steps > 0


def test_seed_streams_share_no_episode():
    streams = [
        set(episode_seeds(3, s, 5000)) for s in (Stream.TRAIN, Stream.VALIDATION, Stream.TEST)
    ]
    assert len(set.union(*streams)) == sum(map(len, streams))


def test_with_drift_an_equal_child_replaces_its_parent_without_counting_as_progress():
    chc = started("env=frozenlake", "encoding=learned", "optimizer.drift=true")
    chc.pool.genomes[:] = 0
    chc.rescore()
    idle = chc.pool.genomes[:1].copy()
    idle[0, 1] = 1
    assert not chc.compete(idle)
    assert (chc.pool.genomes[0] == idle[0]).all()


def test_refining_breeds_only_from_the_best(monkeypatch):
    chc = started("env=blackjack", "optimizer.refine=1")
    best, bred = chc.pool.genomes[0].copy(), []
    monkeypatch.setattr(chc.policy, "mutated", lambda clones, *_: bred.extend(clones) or clones)
    chc.step()
    assert len(bred) == chc.population and (np.array(bred) == best).all()


def test_a_size_cost_favours_small_genomes_until_it_has_faded():
    chc = started("env=blackjack", "optimizer.size_cost=100", "optimizer.iterations=2")
    sizes = chc.policy.sizes(chc.pool.genomes).tolist()
    assert sizes == sorted(sizes) and sizes[0] < sizes[-1]
    chc.bench.schedule.now = 2
    chc.step()
    assert chc.pool.scores[:, 0].tolist() == sorted(chc.pool.scores[:, 0], reverse=True)


def test_episodes_are_redrawn_on_schedule():
    chc = started("env=mountaincar", "optimizer.redraw_every=3", "optimizer.population=4")
    for _ in range(7):
        chc.step()
    assert (chc.pool.draws, chc.progress.restarts) == (1 + 2, 0)


def test_the_papers_protocol_overrules_every_tuned_addition():
    for env in ("taxi", "lunarlander"):
        settings = Composer().compose([f"env={env}", "protocol=paper"]).optimizer
        additions = "mutation refine redraw_every racing explore exploring_starts size_cost drift"
        assert not any(settings[key] for key in additions.split())
