"""`qexp list`."""

from qexp.config.catalogue import summary_of
from qexp.config.composer import CHOICES, Composer


def print_options(composer: Composer) -> None:
    catalogue = composer.catalogue
    for group in (*CHOICES, "sweep"):
        print(group)
        for name, path in catalogue.options(group).items():
            print(f"  {name:<24}{summary_of(path)}")
    print("\nWhat goes together (choosing env and policy is enough)")
    for name, policy in catalogue.classes("policy").items():
        print(f"  policy={name}")
        for group in ("encoding", "optimizer", "backend"):
            fitting = catalogue.fitting(group, {"policy": policy}, policy=name)
            print(f"    {group + ':':<11}{' '.join(fitting)}")
