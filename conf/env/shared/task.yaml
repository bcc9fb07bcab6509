# The keys that every env has.
_target_: qexp.envs.task.Task
id: ???  # a Gymnasium id, or module:Id
kwargs: {}  # for gymnasium.make
attributes: {}  # set on the unwrapped env, such as {gravity: 15}
wrappers: []  # inner first: names from gymnasium.wrappers, module:Class, or {name: ..., kwargs: {...}}
max_steps: null  # null: the env's own limit, or 1000 if it has none
solved: null  # null: within 1% of a known optimum, or else Gymnasium's threshold
shipped: null  # the task that a shipped reward threshold belongs to; that lapses if that task is changed
features: null  # names
digits: null  # reads a Discrete observation as several features, such as {row: 4, column: 12}
ranges: null  # each feature's usual [low, high]; null: its bounds, or what random play reaches
actions: null  # names of the choices, or of the numbers in an action that is an array
action_ranges: null  # each continuous action's [low, high], or one for all; null: its bounds
action_levels: null  # values per continuous action, for policies that choose from a list; null: 3
