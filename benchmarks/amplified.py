"""Episodes until the amplified agent and its classical twin have learnt, as Markdown rows.

python -m benchmarks.amplified [FIGURE.png]
"""

import sys
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed
from matplotlib.figure import Figure

from qexp.config.composer import Composer, with_seed
from qexp.core.canvas import colour, styled
from qexp.experiment.parts import Parts
from qexp.experiment.training import prepare

SAGGIO_SEEDS, MAZE_SEEDS, DEPTHS = 1000, 40, range(2, 15, 2)
AGENTS = {"projective": "classical twin", "amplified": "amplified"}


def episodes(words: list[str], seeds: range, first_reward: bool) -> list[tuple[int, int]]:
    """For each seed, until the first reward and until it has learnt."""
    config, counts = (
        Composer().config(["logger=none", "optimizer.iterations=100000000", *words]),
        [],
    )
    for seed in seeds:
        fit = prepare(Parts(with_seed(config, seed), Path(), trust=True), None)[0].loop
        first = 0
        for _ in fit.run():
            if first_reward and not first and fit.parts.cost.updates:
                first = fit.optimizer.report()["train/episodes"]
        learnt = fit.finish()[0]["episodes"]
        counts.append((first or learnt, learnt))
    return counts


def measured(parallel: Parallel, words: list[str], seeds: int, first: bool = True) -> np.ndarray:
    halves = (range(part, seeds, 2) for part in range(2))
    return np.concatenate(parallel(delayed(episodes)(words, each, first) for each in halves))


def main() -> None:
    means = {}
    with Parallel(2) as parallel:
        for agent in AGENTS:
            found = measured(parallel, ["protocol=saggio", f"policy={agent}"], SAGGIO_SEEDS, False)
            error = 1.96 * found[:, 1].std(ddof=1) / np.sqrt(len(found))
            print(f"| protocol=saggio policy={agent} | {found[:, 1].mean():.1f} ± {error:.1f} |")
            lines = (["env=maze", f"env.depth={depth}", f"policy={agent}"] for depth in DEPTHS)
            means[agent] = np.array([measured(parallel, w, MAZE_SEEDS).mean(axis=0) for w in lines])
            print(f"| {agent}, by depth {list(DEPTHS)} | {means[agent].T.round().tolist()} |")
    deep = slice(len(DEPTHS) // 2, None)
    for column, name in enumerate(("the first reward", "it has learnt")):
        classical, quantum = (np.log(means[agent][deep, column]) for agent in AGENTS)
        print(
            f"until {name}: the twin's cost to the power {np.polyfit(classical, quantum, 1)[0]:.2f}"
        )
    if sys.argv[1:]:
        draw(means, Path(sys.argv[1]))


def draw(means: dict[str, np.ndarray], path: Path) -> None:
    with styled():
        figure = Figure((6.5, 3.4), layout="constrained")
        axes = figure.subplots()
        for index, (agent, label) in enumerate(AGENTS.items()):
            axes.plot(DEPTHS, means[agent][:, 1], "o-", color=colour(index), label=label)
        root = np.sqrt(means["projective"][:, 1])
        scaled = root * means["amplified"][-1, 1] / root[-1]
        axes.plot(
            DEPTHS, scaled, ":", color="black", label="in proportion to the twin's square root"
        )
        axes.set(yscale="log", xlabel="depth of the maze", ylabel="episodes until it has learnt")
        axes.yaxis.set_major_formatter("{x:,.0f}")
        axes.legend()
        figure.savefig(path, dpi=110)


if __name__ == "__main__":
    main()
