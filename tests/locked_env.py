"""An env that opens only to the right secret, wherever in its arguments that is."""

import gymnasium

SECRET = "hunter2x"


class Locked(gymnasium.Env):
    observation_space = gymnasium.spaces.Discrete(2)
    action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, fails_after=None, **given):
        if SECRET not in str(given) or "oc.env" in str(given):
            raise PermissionError(f"refused {given}")
        self.given, self.left = given, fails_after

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = int(self.np_random.integers(2))
        return self.state, {}

    def step(self, action):
        if self.left is not None:
            self.left -= 1
            if self.left < 0:
                raise ConnectionError(f"lost {self.given}")
        return self.state, float(action == self.state), True, False, {}


gymnasium.register("Locked-v0", entry_point=Locked)
