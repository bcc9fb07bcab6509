# The paper's: bounded features scaled, unbounded ones through arctan, integers in binary.
_target_: qexp.encodings.angle.Angle
