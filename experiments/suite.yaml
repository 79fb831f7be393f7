# All ten sets. Each fold fits one set of weights on the other conversations of all of them, so
# `fast` and `default` are scored only on conversations that they have not seen. FactConsolidation has
# no evidence labels, and is scored by its answers.
datasets:
  - realtalk
  - qmsum
  - friendsqa
  - temporal
  - prefeval
  - memora
  - lifebench
  - locomo
  - beam
  - factconsolidation
pipelines: [cosine, bm25, hybrid, fast, default]
metrics: [ndcg@10, recall@10, recall@5, current_fact]
folds: 5
