description: What do speech, screen text and captions each add? Needs the speech, ocr and vision extras.
datasets: [../datasets/screens-reported]  # python -m experiments.moments.scripted
baseline: all three
metrics: [moment_recall@1, moment_recall@5]
pipelines:
  screen text: [Adaptive, ReadText, Rank]
  captions: [Adaptive, Caption, Rank]
  speech and screen text: [Adaptive, Transcribe, ReadText, Rank]
  speech and captions: [Adaptive, Caption, Transcribe, Rank]
  screen text and captions: [Adaptive, Caption, ReadText, Rank]
  all three: [Adaptive, Caption, Transcribe, ReadText, Rank]
  all three, Dense + BM25: [Adaptive, Caption, Transcribe, ReadText, {Fuse: {of: [Dense, BM25]}}]
  all three, Dense: [Adaptive, Caption, Transcribe, ReadText, Dense]
  all three, CrossEncode: [Adaptive, Caption, Transcribe, ReadText, Rank, CrossEncode]
