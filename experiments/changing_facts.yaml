# Is the top memory the current fact? FactConsolidation at its four sizes, with no LLM.
datasets:
  - {source: factconsolidation, hop: single, size: 6k, name: single-455}
  - {source: factconsolidation, hop: single, size: 32k, name: single-2310}
  - {source: factconsolidation, hop: single, size: 64k, name: single-4580}
  - {source: factconsolidation, hop: single, size: 262k, name: single-18332}
  - {source: factconsolidation, hop: multi, name: multi-hop}
metrics: [current_fact, current_fact_in_five, stale_fact, wrong_retirement]
pipelines:
  cosine: cosine
  default: default
  chain: [Ingest, Rank, FollowChain]
  compacted: [Ingest, Compact, Rank]
