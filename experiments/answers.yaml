# One reader answers 200 questions from each memory, on a budget of 400 tokens. `make answers` serves
# the small model below and runs this file. Replies are cached, so the same command resumes a run.
# For another endpoint, change `x-llm`. For a judge, add `judge: *llm` and the metric `judge`.
x-llm: &llm
  model: HuggingFaceTB/SmolLM2-1.7B-Instruct
  base_url: http://127.0.0.1:8717/v1
  temperature: 0
  max_tokens: 32
  concurrency: 1
  timeout: 600
x-reader: &reader {llm: *llm, keep_cut_off: true}  # A small model may never stop by itself.
# Every question has an answer, and a small model that may decline does so even beside the evidence.
x-answer: &answer
  Answer:
    <<: *reader
    prompt: Answer the question from the memories. Reply with a short phrase, never a sentence.
# The others get their hits in the same layout, without lab's profile, neighbours and encoder.
x-hits-alone: &hits-alone {PackContext: {tokens: 400, profile: 0, neighbours: false, encoder: null}}
datasets:
  - {source: locomo, sample: 100}
  - {source: realtalk, sample: 100}
pipelines:
  no-memory:
    - NoMemory:
        <<: *reader
        prompt: Answer the question. Reply with a short phrase, never a sentence.
  telemem: [experiments.peers.pipelines:telemem, *hits-alone, *answer]
  mem0: [experiments.peers.pipelines:mem0, *hits-alone, *answer]
  lab: [Remember, Rank, Abstain, MinSimilarity, {PackContext: {tokens: 400}}, *answer]
  ceiling:
    - Ingest
    - experiments.ceiling:LabelledEvidence: {datasets: [locomo, realtalk]}
    - *hits-alone
    - *answer
baseline: mem0
metrics: [f1, answer_tokens, context_recall]
