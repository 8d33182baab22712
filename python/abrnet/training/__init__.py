"""Training loops, presets, checkpoints, quantising and export."""
