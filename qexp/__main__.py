"""Lets `python -m qexp` stand for the `qexp` executable."""

from qexp.cli.main import main

if __name__ == "__main__":
    main()
