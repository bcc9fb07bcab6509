# One bit per feature: above its middle, or not.
_target_: signs.Signs
