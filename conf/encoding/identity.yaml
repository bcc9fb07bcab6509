# The features as they are, unscaled, for a circuit or a network that expects the env's own units.
_target_: qexp.encodings.identity.Identity
