# The features themselves, scaled to their usual range for a network.
_target_: qexp.encodings.raw.Raw
