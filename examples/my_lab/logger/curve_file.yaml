# The learning curve as curve.csv.
_target_: curve_file.CurveFile
