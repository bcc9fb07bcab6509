refine: 1
mutation: 1
