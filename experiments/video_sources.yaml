description: What do speech, screen text and captions each add? Needs the speech, ocr and vision extras.
datasets: [../datasets/screens-reported]  # python -m experiments.moments.scripted
baseline: all three
metrics: [moment_recall@1, moment_recall@5]
x-ranker: &ranker {Fuse: {of: [Rank, Dense]}}  # That of the `video` pipeline.
pipelines:
  all three: video
  without speech: [Adaptive, Caption, ReadText, *ranker]
  without screen text: [Adaptive, Caption, Transcribe, *ranker]
  without captions: [Adaptive, Transcribe, ReadText, *ranker]
  captions alone: [Adaptive, Caption, *ranker]
  all three, Rank: [Adaptive, Watch, Rank]
  all three, Dense: [Adaptive, Watch, Dense]
  all three, Dense + BM25: [Adaptive, Watch, {Fuse: {of: [Dense, BM25]}}]
