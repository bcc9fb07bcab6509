"""A warm machine's decisions without a sampler, as standard-library Python."""

from pprint import pformat

from qexp.policies.machines.actions import ActionSpins
from qexp.policies.machines.machine import CLIMBS, STARTS, Machine
from qexp.quantum.mean_field import ROUNDS

_LISTED = """def preferences(features):
    sums = plus([0] * len(BY_STATE[0]), [1, *vector(features)], BY_STATE)
    return [settled(plus(sums, [1], [row]))[0] for row in BY_ACTION]


def decide(features):
    values = preferences(features)
    return values.index(max(values))
"""
_CLIMBED = f'''def read_out(spins):
    """The action that these spins stand for in Gray code, and that action's own spins."""
    action, own = [], []
    for low, count, width in CONTROLS:
        code = sum((spin > 0) << bit for bit, spin in enumerate(spins[len(own) :][:width]))
        value = min(next(v for v in range(2**width) if v ^ v >> 1 == code), count - 1)
        action.append(low + value)
        own += [2 * ((value ^ value >> 1) >> bit & 1) - 1 for bit in range(width)]
    return action, own


def decide(features):
    sums, tries = plus([0] * len(BY_STATE[0]), [1, *vector(features)], BY_STATE), []
    reach = [-sums[j] - sum(abs(row[j]) for row in BY_ACTION) for j in range(len(sums) - 1)]
    for unit in sorted(range(len(reach)), key=reach.__getitem__)[:{STARTS}]:
        spins = [1 if row[unit] > 0 else -1 for row in BY_ACTION]
        for _ in range({CLIMBS}):
            means = [*settled(plus(sums, spins, BY_ACTION))[1], 1]
            spins = [1 if sum(map(math.prod, zip(row, means))) > 0 else -1 for row in BY_ACTION]
        tries.append(read_out(spins))
    return max(tries, key=lambda each: settled(plus(sums, each[1], BY_ACTION))[0])[0]
'''


def machine_source(machine: Machine, code: ActionSpins | None) -> str:
    def shown(value: object) -> str:
        return pformat(value, compact=True, width=100)

    own, pairs = machine.spins, zip(machine.edges.tolist(), machine.couplings.tolist(), strict=True)
    rest = _LISTED
    if code:
        controls = list(zip(code.lows.tolist(), code.counts.tolist(), code.widths, strict=True))
        rest = f"# Each: (lowest, values, spins).\nCONTROLS = {shown(controls)}\n\n\n{_CLIMBED}"
    return f'''BETA, FIELD, REPLICAS = {own.beta!r}, {own.field!r}, {own.replicas}
# Each visible unit's weight to each hidden unit, and then its bias. The first unit is always on.
BY_STATE = {shown(machine.by_state.tolist())}
BY_ACTION = {shown(machine.by_action.tolist())}
COUPLINGS = {shown([(*edge, coupling) for edge, coupling in pairs])}


def plus(sums, units, rows):
    return [total + sum(u * row[j] for u, row in zip(units, rows)) for j, total in enumerate(sums)]


def alone(field):
    """Minus the free energy, and the average, of a spin that feels only its field."""
    whole = abs(field) * BETA / REPLICAS
    part, mixing = min(whole, 20), math.cosh(BETA * FIELD / REPLICAS)
    turn = math.acosh(math.cosh(part) * mixing) if FIELD else part
    whole = REPLICAS * (whole - part + turn)
    mean = math.tanh(whole) * math.sinh(part) * mixing / max(math.sinh(turn), 1e-12)
    return (whole + math.log1p(math.exp(-2 * whole))) / BETA, math.copysign(mean, field)


def pushes(means):
    pushed = [0] * len(means)
    for i, j, coupling in COUPLINGS:
        pushed[i], pushed[j] = pushed[i] + coupling * means[j], pushed[j] + coupling * means[i]
    return pushed


def settled(sums):
    """The value and the hidden units' averages, by mean-field theory."""
    *fields, value = sums
    means = [alone(field)[1] for field in fields]
    for _ in range({ROUNDS} if COUPLINGS else 0):
        means = [(m + alone(f + p)[1]) / 2 for m, f, p in zip(means, fields, pushes(means))]
    pushed = pushes(means)
    values, means = zip(*(alone(field + push) for field, push in zip(fields, pushed)))
    value += sum(values) - sum(map(math.prod, zip(means, pushed)))
    for i, j, coupling in COUPLINGS:
        value += coupling * means[i] * means[j]
        value += BETA / 2 * coupling**2 * (1 - means[i] ** 2) * (1 - means[j] ** 2)
    return value, means


{rest}'''
