reward_scale: 200
