# Answers from memory against both baselines. Name your model below, and set OPENAI_API_KEY or add a
# base_url for a local server.
x-llm: &llm {model: my-model}
datasets: [{source: locomo, corrections: true, categories: [1, 2, 3, 4, 5]}]
metrics: [judge, f1, exact_match, abstention, false_abstention, answer_tokens]
judge: *llm
token_cap: 40000000  # The full context alone takes some 30 million. Try --dry-run first.
pipelines:
  no-memory: [{NoMemory: {llm: *llm}}]
  memory: [Ingest, Rank, {Answer: {llm: *llm}}]
  full-context: [{FullContext: {llm: *llm}}]
