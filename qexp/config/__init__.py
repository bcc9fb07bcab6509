"""From overrides to a plain config. Only this package and the command line know Hydra."""
