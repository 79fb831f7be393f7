# 48 ranking variants. They share one Ingest, one set of embeddings and one index.
datasets: [locomo]
metrics: [recall@10, ndcg@10]
baseline: bm25[k1=1.2,b=0.75]
tune: recall@10
pipelines:
  bm25:  # 20
    - Ingest
    - BM25:
        k1: {grid: [0.3, 0.6, 0.9, 1.2, 1.8]}
        b: {grid: [0.0, 0.25, 0.5, 0.75]}
  hybrid:  # 20
    - Ingest
    - Fuse:
        of: [Dense, BM25]
        weights: [1, {grid: [0.25, 0.5, 0.75, 1, 1.5, 2, 3, 4, 6, 8]}]
        method: {grid: [zscore, rrf]}
  default:  # 8
    - Ingest
    - Rank:
        without:
          grid: [[], meaning, keywords, neighbours, session, speaker, dates, style]
