"""The envs that qexp brings, and its tables and twins of Gymnasium's."""
