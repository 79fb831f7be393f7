description: Which sampler finds brief moments for the fewest frames? Needs the vision extra.
datasets: [../datasets/moments]  # python -m experiments.moments.build
baseline: 2 frames/s
pipelines:
  2 frames/s: [{FixedRate: {fps: 2}}, Caption, Rank]
  adaptive: [Adaptive, Caption, Rank]
  adaptive, 6 a minute: [{Adaptive: {per_minute: 6}}, Caption, Rank]
  adaptive, 3 a minute: [{Adaptive: {per_minute: 3}}, Caption, Rank]
  fixed, 30 a minute: [{FixedRate: {fps: 0.5}}, Caption, Rank]
  fixed, 12 a minute: [{FixedRate: {fps: 0.2}}, Caption, Rank]
  fixed, 6 a minute: [{FixedRate: {fps: 0.1}}, Caption, Rank]
  key frames: [KeyFrames, Caption, Rank]
  scene change: [SceneChange, Caption, Rank]
