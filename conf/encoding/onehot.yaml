# One unit per state of a discrete observation.
_target_: qexp.encodings.onehot.OneHot
