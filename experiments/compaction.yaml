# What does each way to store less cost in answers? notebooks/04_compaction.ipynb plots it.
datasets: [locomo]
metrics: [coverage@1000, budget_recall@1000]
pipelines:
  everything: default
  compact: [Ingest, {Compact: {keep: {grid: [0.25, 0.5]}}}, Rank]
  forget: [Ingest, {Forget: {keep: {grid: [0.25, 0.5]}}}, Rank]
  oldest: [Ingest, {Forget: {by: age, keep: {grid: [0.25, 0.5]}}}, Rank]
  random: [Ingest, {DropRandom: {keep: {grid: [0.25, 0.5]}}}, Rank]
  reconcile: [Ingest, Reconcile, Rank]
  merge: [Ingest, {Merge: {threshold: 0.8}}, Rank]
  consolidate: [Ingest, Consolidate, Rank]
  observe: [Ingest, Observe, Rank]
