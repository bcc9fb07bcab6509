from qexp.sweeps.space import Dimension, grid


def test_a_grid_follows_a_condition_on_a_list():
    space = {
        "hidden": Dimension(type="choice", choices=[[4], [8, 8]]),
        "rate": Dimension(type="int", low=1, high=2, when={"hidden": [[8, 8]]}),
    }
    assert [point.get("rate") for point in grid(space)] == [None, 1, 2]
