"""The twin group, which says where training episodes are played, and the twins that are learned."""
