# @package _global_
# The grid paper's largest map.
defaults:
  - grid

env:
  layout:
    - ".........G"
    - ".........."
    - "...W...PP."
    - "..WSW..PP."
    - ".......PP."
    - ".WWWWW.PP."
    - ".W........"
    - "...W....G."
