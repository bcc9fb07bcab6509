bins: [16, 16]
