defaults: [grid]
