refine: 0.8
