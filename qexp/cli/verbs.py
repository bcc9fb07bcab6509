"""The verbs."""

import argparse

from qexp.config.composer import Composer


def _list(arguments: argparse.Namespace) -> None:
    from qexp.cli.listing import print_options

    print_options(Composer(arguments.config_dir))


VERBS = {"list": _list}
