# Weights & Biases: online if there is a key, otherwise offline.
_target_: qexp.tracking.wandb.WandbLogger
project: null  # null: WANDB_PROJECT, or qexp
entity: null  # null: WANDB_ENTITY, or your default
group: null  # null: WANDB_RUN_GROUP, or one group for all seeds of a setting
tags: []  # added to WANDB_TAGS
mode: auto  # online, offline, or auto, which follows WANDB_MODE and the key
timeout: 15  # seconds to wait for the server at the start, and three times that at the end
