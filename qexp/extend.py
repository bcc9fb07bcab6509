"""What a user's own env, encoding, policy, optimizer, backend, curriculum or logger builds on."""

from qexp.backends.annealers.base import Annealer
from qexp.backends.base import Backend, GateBackend
from qexp.config.conformance import check_parts
from qexp.curricula.base import Curriculum
from qexp.encodings.base import Encoding
from qexp.envs.playing.own_twin import CompiledStep
from qexp.optimizers.base import Bench, Optimizer
from qexp.policies.base import Policy
from qexp.policies.capabilities import BitGenome, Imitator
from qexp.policies.graph_circuit import Graph, GraphCircuit
from qexp.policies.values import ActionValues
from qexp.policies.vectors import Differentiable, RealVector
from qexp.tracking.base import Logger

__all__ = [
    "ActionValues",
    "Annealer",
    "Backend",
    "Bench",
    "BitGenome",
    "CompiledStep",
    "Curriculum",
    "Differentiable",
    "Encoding",
    "GateBackend",
    "Graph",
    "GraphCircuit",
    "Imitator",
    "Logger",
    "Optimizer",
    "Policy",
    "RealVector",
    "check_parts",
]
