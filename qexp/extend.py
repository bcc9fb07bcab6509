"""What a user's own env, encoding, policy, optimizer, backend, curriculum or logger builds on."""

from qexp.backends.annealer import Annealer
from qexp.backends.base import Backend, GateBackend
from qexp.config.conformance import check_parts
from qexp.curricula.base import Curriculum
from qexp.encodings.base import Encoding
from qexp.optimizers.base import Bench, Optimizer
from qexp.policies.base import Policy
from qexp.tracking.base import Logger

__all__ = [
    "Annealer",
    "Backend",
    "Bench",
    "Curriculum",
    "Encoding",
    "GateBackend",
    "Logger",
    "Optimizer",
    "Policy",
    "check_parts",
]
