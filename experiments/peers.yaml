# The real mem0, TeleMem and Extremis beside our pipelines, on three sets of the suite.
# Run `make peers` first.
datasets: [realtalk, friendsqa, prefeval]
pipelines:
  mem0: experiments.peers.pipelines:mem0
  telemem: experiments.peers.pipelines:telemem
  extremis: experiments.peers.pipelines:extremis
  hybrid: hybrid
  default: default
baseline: mem0
metrics: [recall@5, recall@10, ndcg@10]
