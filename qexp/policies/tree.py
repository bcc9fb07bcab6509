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
from qexp.policies.capabilities import Imitator
from qexp.rules.words import interval_in_words

LEAF = -1
MAX_DESCRIBED_LEAVES = 32
Box = dict[int, tuple[float, float]]


@dataclass(frozen=True)
class Splits:
    """One entry per node. The first child takes values up to the threshold."""

    feature: Array
    threshold: Array
    children: Array
    action: Array

    @classmethod
    def fitted(cls, classifier: Any, features: Array, actions: Array) -> Self:
        """scikit-learn works in float32, so it is given features that are centred and scaled."""
        middle = np.quantile(features, 0.5, axis=0, method="lower")
        scale = np.exp2(np.frexp(np.ptp(features, axis=0))[1])
        splits = cls.from_classifier(classifier.fit((features - middle) / scale, actions))
        return replace(
            splits, threshold=splits.threshold * scale[splits.feature] + middle[splits.feature]
        )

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
        return cls(feature[kept], tree.threshold[kept], children[kept], action[kept])

    def decide(self, features: Array) -> Array:
        nodes = np.zeros(len(features), int)
        while len(inner := np.flatnonzero(self.feature[nodes] != LEAF)):
            here = nodes[inner]
            above = features[inner, self.feature[here]] > self.threshold[here]
            nodes[inner] = self.children[here, above.astype(int)]
        actions: Array = self.action[nodes]
        return actions

    def leaves(self, node: int = 0, box: Box | None = None) -> Iterator[tuple[Box, int]]:
        """Each leaf's interval (low, high] for the features on its path, and its action."""
        box, feature = box or {}, int(self.feature[node])
        if feature == LEAF:
            yield box, int(self.action[node])
            return
        (low, high), cut = box.get(feature, (-np.inf, np.inf)), float(self.threshold[node])
        for child, interval in zip(self.children[node], ((low, cut), (cut, high)), strict=True):
            yield from self.leaves(child, box | {feature: interval})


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
            self.max_depth = len(angle.inputs(np.empty((1, 0))).kind)

    def imitate(self, features: Array, actions: Array, criterion: str, seed: int) -> None:
        from sklearn.tree import DecisionTreeClassifier

        tree = DecisionTreeClassifier(
            criterion=criterion, max_depth=self.max_depth, random_state=seed
        )
        self.splits = Splits.fitted(tree, features, actions)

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
            tests = [interval_in_words(self.space.features[f], *ends) for f, ends in box.items()]
            premise = f"if {' and '.join(tests)} then" if tests else "always"
            lines.append(f"{premise} {self.space.actions[action]}")
        return lines

    def draw(self, folder: Path) -> Path:
        from qexp.policies.tree_picture import draw_tree

        return draw_tree(folder / "tree.png", self)

    def parameters(self) -> Data:
        return vars(self.splits)

    def load(self, parameters: Data) -> None:
        splits = Splits(**{name: np.array(values) for name, values in parameters.items()})
        if len(set(map(len, vars(splits).values()))) > 1 or splits.action.dtype.kind != "i":
            raise ValueError("each node needs a feature, a threshold, children and an action")
        inner = np.flatnonzero(splits.feature != LEAF)
        if (splits.children[inner] <= inner[:, None]).any():
            raise ValueError("the tree has a loop")
        self.splits = splits

    def source(self) -> str:
        nodes = list(zip(*(column.tolist() for column in vars(self.splits).values()), strict=True))
        return f"""# Nodes: (feature or {LEAF} for a leaf, threshold, [below, above], action).
NODES = {pformat(nodes)}


def decide(features):
    feature, threshold, children, action = NODES[0]
    while feature != {LEAF}:
        feature, threshold, children, action = NODES[children[features[feature] > threshold]]
    return action
"""
