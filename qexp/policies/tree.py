"""A decision tree over the raw features."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from pprint import pformat
from typing import Any, ClassVar, Self

import numpy as np

from qexp.core.arrays import Array, Data
from qexp.core.component import Count
from qexp.encodings.angle import Angle
from qexp.encodings.base import Encoding
from qexp.envs.spaces.space import UNSEEN, Space
from qexp.policies.capabilities import Imitator
from qexp.rules.spans import Span

LEAF = -1
MAX_DESCRIBED_LEAVES = 32
#: How many of a column's categories a tree can name: the commonest ones.
MAX_CATEGORIES = 64
Box = dict[int, Span]


@dataclass(frozen=True)
class Splits:
    """One entry per node. The first child takes values up to the threshold.

    Where `equals` is set, the second child takes the threshold itself, and the first all others.
    """

    feature: Array
    threshold: Array
    children: Array
    action: Array
    equals: Array

    @classmethod
    def fitted(cls, classifier: Any, features: Array, actions: Array, space: Space) -> Self:
        """scikit-learn works in float32, so it is given features that are centred and scaled."""
        middle = np.quantile(features, 0.5, axis=0, method="lower")
        scale = np.exp2(np.frexp(np.ptp(features, axis=0))[1])
        ordered = [index for index, feature in enumerate(space.features) if not feature.labels]
        tested, values = _equality_tests(features, space)
        columns = np.hstack(
            [((features - middle) / scale)[:, ordered], features[:, tested] == values],
            dtype=np.float32,
        )
        splits = cls.from_classifier(classifier.fit(columns, actions))
        column, equals = splits.feature, splits.feature >= len(ordered)
        feature = np.array([*ordered, *tested, LEAF])[column]
        threshold = splits.threshold * scale[feature] + middle[feature]
        threshold[equals] = values[column[equals] - len(ordered)]
        # A leaf's threshold means nothing, and must not give a cell's value away.
        threshold[feature == LEAF] = 0
        return replace(splits, feature=feature, threshold=threshold, equals=equals)

    @classmethod
    def from_classifier(cls, classifier: Any) -> Self:
        """Drops the splits whose two sides act alike, which would only swell the tree's size."""
        tree = classifier.tree_
        children = np.column_stack([tree.children_left, tree.children_right])
        action = classifier.classes_[tree.value[:, 0].argmax(axis=1)].astype(int)
        feature = np.where(children[:, 0] < 0, LEAF, tree.feature)
        kept = np.ones(len(feature), bool)
        # Children come after their parent, so going backwards merges whole subtrees.
        for node in np.flatnonzero(feature != LEAF)[::-1]:
            below, above = pair = children[node]
            if (feature[pair] == LEAF).all() and action[below] == action[above]:
                feature[node], action[node], kept[pair] = LEAF, action[below], False
        children = np.where(feature[:, None] == LEAF, LEAF, kept.cumsum()[children] - 1)
        equals = np.zeros(kept.sum(), bool)
        return cls(feature[kept], tree.threshold[kept], children[kept], action[kept], equals)

    def decide(self, features: Array) -> Array:
        nodes = np.zeros(len(features), int)
        while len(inner := np.flatnonzero(self.feature[nodes] != LEAF)):
            here = nodes[inner]
            x, threshold = features[inner, self.feature[here]], self.threshold[here]
            second = np.where(self.equals[here], x == threshold, x > threshold)
            nodes[inner] = self.children[here, second.astype(int)]
        actions: Array = self.action[nodes]
        return actions

    def leaves(self, node: int = 0, box: Box | None = None) -> Iterator[tuple[Box, int]]:
        """Each leaf's values of the features on its path, and its action."""
        box, feature = box or {}, int(self.feature[node])
        if feature == LEAF:
            yield box, int(self.action[node])
            return
        for child, span in zip(
            self.children[node], self.sides(node, box.get(feature)), strict=True
        ):
            yield from self.leaves(child, box | {feature: span})

    def sides(self, node: int, within: Span | None = None) -> tuple[Span, Span]:
        """The values that each child takes."""
        return (within or Span()).split(float(self.threshold[node]), bool(self.equals[node]))


def _equality_tests(features: Array, space: Space) -> tuple[list[int], Array]:
    """Features and values. Categories have no order, and neither has a missing number."""
    tests: list[tuple[int, float]] = []
    for index, (feature, column) in enumerate(zip(space.features, features.T, strict=True)):
        if feature.labels:
            counts = np.bincount(column[column != UNSEEN].astype(int), minlength=1)
            tests += [(index, code) for code in np.argsort(-counts, kind="stable")[:MAX_CATEGORIES]]
        elif feature.missing is not None and feature.missing in column:
            tests.append((index, feature.missing))
    return [index for index, _ in tests], np.array([value for _, value in tests], float)


@dataclass(kw_only=True, eq=False)
class Tree(Imitator):
    """A CART tree, fitted to a teacher's decisions."""

    max_depth: Count | None

    needs: ClassVar[dict[str, str]] = {"encoding": "raw features", "backend": "classical execution"}
    size_unit: ClassVar[str] = "leaves"
    always_drawn: ClassVar[bool] = True

    def setup(self, encoding: Encoding, rng: np.random.Generator) -> None:
        super().setup(encoding, rng)
        self.load(
            {"feature": [LEAF], "threshold": [0.0], "children": [[LEAF, LEAF]], "action": [0]}
        )
        if self.max_depth is None:
            # The paper's limit: as many tests on a path as a rule can have conditions.
            angle = Angle()
            angle.setup(self.space)
            qubits = np.bincount(angle.inputs(np.empty((1, 0))).feature).tolist()
            # A test sets only one category apart, where a qubit halves them.
            self.max_depth = sum(
                max(own, min(feature.count - 1, MAX_CATEGORIES)) if feature.labels else own
                for feature, own in zip(self.space.features, qubits, strict=True)
            )

    def imitate(self, features: Array, actions: Array, criterion: str, seed: int) -> None:
        from sklearn.tree import DecisionTreeClassifier

        tree = DecisionTreeClassifier(
            criterion=criterion, max_depth=self.max_depth, random_state=seed
        )
        self.splits = Splits.fitted(tree, features, actions, self.space)

    def decide(self, features: Array) -> Array:
        return self.splits.decide(features)

    @property
    def size(self) -> int:
        return int(np.count_nonzero(self.splits.feature == LEAF))

    def describe(self) -> list[str]:
        if self.size > MAX_DESCRIBED_LEAVES:
            return []
        lines = []
        for box, action in self.splits.leaves():
            tests = [span.in_words(self.space.features[index]) for index, span in box.items()]
            premise = f"if {' and '.join(tests)} then" if tests else "always"
            lines.append(f"{premise} {self.space.actions[action]}")
        return lines

    def uses(self) -> dict[int, set[int]]:
        used: dict[int, set[int]] = {}
        for node in np.flatnonzero(self.splits.feature != LEAF).tolist():
            index = int(self.splits.feature[node])
            codes = np.arange(len(self.space.features[index].labels or ()))
            named = codes[self.splits.sides(node)[1].holds(codes)]
            used.setdefault(index, set()).update(named.tolist())
        return used

    def draw(self, folder: Path) -> Path:
        from qexp.policies.tree_picture import draw_tree

        return draw_tree(folder / "tree.png", self)

    def parameters(self) -> Data:
        return vars(self.splits)

    def load(self, parameters: Data) -> None:
        columns = {"equals": [False] * len(parameters["feature"])} | parameters
        splits = Splits(**{name: np.array(values) for name, values in columns.items()})
        if len(set(map(len, vars(splits).values()))) > 1 or splits.action.dtype.kind != "i":
            raise ValueError("each node needs a feature, a threshold, children and an action")
        inner = np.flatnonzero(splits.feature != LEAF)
        if (splits.children[inner] <= inner[:, None]).any():
            raise ValueError("the tree has a loop")
        self.splits = splits

    def source(self) -> str:
        nodes = list(zip(*(column.tolist() for column in vars(self.splits).values()), strict=True))
        return f"""# Nodes: (feature or {LEAF} for a leaf, threshold, children, action, equals).
# The second child takes the values above the threshold or, with equals, the threshold itself.
NODES = {pformat(nodes)}


def decide(features):
    feature, threshold, children, action, equals = NODES[0]
    while feature != {LEAF}:
        second = features[feature] == threshold if equals else features[feature] > threshold
        feature, threshold, children, action, equals = NODES[children[second]]
    return action
"""
