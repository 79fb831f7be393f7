# The headline table. Each fold fits one set of weights on the other conversations of both
# datasets, so `default` is scored only on conversations that it has not seen.
datasets: [locomo, beam]
pipelines: [cosine, bm25, hybrid, default]
metrics: [recall@10, recall@5, ndcg@10, mrr]
folds: 5
