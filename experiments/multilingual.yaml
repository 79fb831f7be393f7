# A Chinese chat in bursts of short messages, written for this test, with model-labelled questions.
# It needs the sentence-transformers extra.
datasets: [./chinese]
pipelines:
  cosine: cosine
  bm25: bm25
  default: default
  multilingual cosine: [Ingest, {Dense: {encoder: multilingual}}]
  multilingual: multilingual
metrics: [recall@5, recall@1, mrr]
