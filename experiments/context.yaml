# How much of the evidence does a context of 1,000 tokens hold? The steps are the APIs' default ones.
# An evidence turn that is cut counts as lost. The shipped weights were fitted on both datasets, so
# add --folds 5 for scores on unseen conversations.
datasets: [locomo, realtalk]
pipelines:
  context: [Remember, Rank, Abstain, MinSimilarity, PackContext]
  hits-alone: [Remember, Rank, Abstain, MinSimilarity, {PackContext: {profile: 0, neighbours: false}}]
baseline: context
metrics: [context_recall, context_tokens]
