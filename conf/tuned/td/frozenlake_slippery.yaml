discount: 0.99
