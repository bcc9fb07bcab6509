# The sizes of vqc and mlp on an env of real size. A user's own circuit keeps the usual values.
when:
  policy.circuit=null:
    defaults:
      - continuous@_global_
      - discrete@_global_
      - narrow@_global_
