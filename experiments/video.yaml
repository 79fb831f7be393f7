description: Which sampler finds brief moments for the fewest frames? Needs the vision extra.
datasets: [../datasets/moments]  # python -m experiments.moments.build
baseline: 2 frames/s
x-ranker: &hybrid {Fuse: {of: [Dense, BM25]}}  # Nothing in it is fitted.
pipelines:
  2 frames/s: [{FixedRate: {fps: 2}}, Caption, *hybrid]
  adaptive: [Adaptive, Caption, *hybrid]
  adaptive, 6 a minute: [{Adaptive: {per_minute: 6}}, Caption, *hybrid]
  adaptive, 3 a minute: [{Adaptive: {per_minute: 3}}, Caption, *hybrid]
  fixed, 30 a minute: [{FixedRate: {fps: 0.5}}, Caption, *hybrid]
  fixed, 12 a minute: [{FixedRate: {fps: 0.2}}, Caption, *hybrid]
  fixed, 6 a minute: [{FixedRate: {fps: 0.1}}, Caption, *hybrid]
  key frames: [KeyFrames, Caption, *hybrid]
  scene change: [SceneChange, Caption, *hybrid]
  2 frames/s, default ranker: [{FixedRate: {fps: 2}}, Caption, Rank]
  adaptive, default ranker: [Adaptive, Caption, Rank]
  fixed, default ranker: [{FixedRate: {fps: 0.2}}, Caption, Rank]
