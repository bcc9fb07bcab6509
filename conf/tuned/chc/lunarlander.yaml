refine: 0.7
