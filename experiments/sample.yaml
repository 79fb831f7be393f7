# The four named pipelines on the bundled sample: lab run experiments/sample.yaml
datasets: [sample]
pipelines: [cosine, bm25, hybrid, default]
metrics: [recall@10, recall@5, ndcg@10, mrr]
