"""The twin group, which says where training episodes are played.

A twin stands in for the env: it is a compiled copy, or a learned model as in model-based RL. The
learned ones are in this package.
"""
