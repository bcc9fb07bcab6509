# @package _global_
# The settings tuned for qexp.
{}
