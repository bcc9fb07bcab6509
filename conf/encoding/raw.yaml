# The features themselves, scaled to their usual range for a network.
_target_: qexp.encodings.raw.Raw
keep_binary: false  # true: a feature from 0 to 1 stays as it is, so a sparse image stays sparse
