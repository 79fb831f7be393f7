"""Rankers, which order the memories that a search admits.

search.py defines what a ranker takes and gives. The default one, in learned.py, reads the question
(question.py), picks candidates (pool.py), measures them (signals.py), scores them (weights.py) and
puts current facts first (`current`).
"""
