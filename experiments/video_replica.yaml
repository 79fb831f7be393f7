description: The main rows of video.yaml, with the events at times that played no part in the design.
datasets: [../datasets/moments-2]  # python -m experiments.moments.build 2
baseline: 2 frames/s
x-ranker: &hybrid {Fuse: {of: [Dense, BM25]}}
pipelines:
  2 frames/s: [{FixedRate: {fps: 2}}, Caption, *hybrid]
  adaptive: [Adaptive, Caption, *hybrid]
  fixed, 12 a minute: [{FixedRate: {fps: 0.2}}, Caption, *hybrid]
