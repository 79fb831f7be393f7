# The default ranker, and the same with a fine-tuned cross-encoder after it. Each fold fits the
# weights and the adapter anew, on the other conversations of all the sets. It needs the rerank extra.
datasets: [realtalk, qmsum, friendsqa, temporal, prefeval, memora, lifebench, locomo, beam]
pipelines: [default, best]
metrics: [ndcg@10, recall@10, recall@5]
folds: 2
