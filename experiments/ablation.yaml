# The default ranker without each group of signals, fitted again each time.
datasets: [locomo, beam]
pipelines:
  default: default
  rank:
    - Ingest
    - Rank: {without: {grid: [meaning, keywords, neighbours, session, speaker, dates, style]}}
metrics: [recall@10, ndcg@10]
folds: 5
