# The main rows of compaction.yaml, ranked by weights that have not seen the conversation.
datasets: [locomo]
pipelines:
  everything: default
  half: [Ingest, {Compact: {keep: 0.5}}, Rank]
metrics: [coverage@1000]
folds: 5
