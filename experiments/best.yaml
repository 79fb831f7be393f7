# The default ranker, and the same with a cross-encoder after it. It needs the rerank extra.
datasets: [locomo, beam]
pipelines: [default, best]
metrics: [recall@10, recall@5, ndcg@10, mrr]
folds: 5
