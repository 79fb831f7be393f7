description: Does the adaptive sampler find what a shaking camera saw? Needs the vision extra.
datasets: [../datasets/handheld-reported]  # python -m experiments.moments.scripted
baseline: 2 frames/s
x-ranker: &hybrid {Fuse: {of: [Dense, BM25]}}
pipelines:
  2 frames/s: [{FixedRate: {fps: 2}}, Caption, *hybrid]
  adaptive: [Adaptive, Caption, *hybrid]
  fixed, 12 a minute: [{FixedRate: {fps: 0.2}}, Caption, *hybrid]
