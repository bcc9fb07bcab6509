"""The transitions of Gymnasium's Blackjack, which draws from an infinite deck."""

import functools
import itertools
from collections import defaultdict

import numpy as np

CARDS = {card: (4 if card == 10 else 1) / 13 for card in range(1, 11)}
STICK, HIT = 0, 1
BUST, NATURAL = 0, 22

# (sum, dealer's card, usable ace, natural). A natural looks like any soft 21 but pays more.
Hand = tuple[int, int, int, bool]
Outcomes = list[tuple[float, Hand, float, bool]]


def _draw(total: int, soft: int, card: int) -> tuple[int, int]:
    """Return a hand's sum, and whether it has a usable ace, after one more card."""
    hard = total - 10 * soft + card
    usable = (soft or card == 1) and hard + 10 <= 21
    return (hard + 10, 1) if usable else (hard, 0)


@functools.cache
def _dealer_ends(total: int, soft: int, cards: int) -> dict[int, float]:
    """Return the probability of each sum with which the dealer may stop."""
    if total > 21:
        return {BUST: 1.0}
    if total >= 17:
        return {NATURAL if (total, cards) == (21, 2) else total: 1.0}
    ends: dict[int, float] = defaultdict(float)
    for card, probability in CARDS.items():
        for end, share in _dealer_ends(*_draw(total, soft, card), min(cards + 1, 3)).items():
            ends[end] += probability * share
    return ends


def _stick(hand: Hand, natural: bool, sab: bool) -> Outcomes:
    total, shown, _, is_natural = hand
    outcomes = []
    for end, probability in _dealer_ends(*_draw(0, 0, shown), 1).items():
        reward = float(np.sign(total - min(end, 21)))
        if is_natural and sab and end != NATURAL:
            reward = 1.0
        elif is_natural and natural and not sab and reward == 1:
            reward = 1.5
        outcomes.append((probability, hand, reward, True))
    return outcomes


def _hit(hand: Hand) -> Outcomes:
    outcomes = []
    for card, probability in CARDS.items():
        total, soft = _draw(hand[0], hand[2], card)
        outcomes.append(
            (probability, (total, hand[1], soft, False), -float(total > 21), total > 21)
        )
    return outcomes


def transitions(
    natural: bool, sab: bool
) -> tuple[dict[Hand, dict[int, Outcomes]], dict[Hand, float]]:
    """Return each action's outcomes in each hand, and each opening hand's probability."""
    starts: dict[Hand, float] = defaultdict(float)
    for first, second, shown in itertools.product(CARDS, repeat=3):
        total, soft = _draw(*_draw(0, 0, first), second)
        starts[total, shown, soft, total == 21] += CARDS[first] * CARDS[second] * CARDS[shown]
    later = itertools.product(range(4, 22), CARDS, (0, 1), [False])
    hands = [*starts, *later]
    return {hand: {STICK: _stick(hand, natural, sab), HIT: _hit(hand)} for hand in hands}, starts
