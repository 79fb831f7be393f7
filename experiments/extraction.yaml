# What does extraction by rule cost, against keeping every turn as it was said?
datasets: [locomo]
metrics: [recall@10, coverage@1000]
pipelines:
  turns, cosine: [Ingest, Dense]
  facts, cosine: [Ingest, Extract, Dense]
  turns, default: [Ingest, Rank]
  facts, default: [Ingest, Extract, Rank]
