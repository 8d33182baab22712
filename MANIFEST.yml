title: gr-abrnet
brief: Modulation classification with uncertainty, by ABRNet
tags:
  - modulation classification
  - machine learning
  - RadioML
  - spectrum monitoring
author:
  - The gr-abrnet contributors
copyright_owner:
  - The gr-abrnet contributors
license: GPL-3.0-or-later
gr_supported_version: [v3.10]
description: |-
  Blocks that find a signal, name its modulation and say how sure they are, on the CPU and with bundled weights.
  It also replays RadioML datasets, annotates SigMF recordings and publishes results over ZeroMQ.
