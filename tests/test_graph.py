import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import shortest_path

from lab.clock import system_clock
from lab.graph import Graph
from lab.store.database import Database

SIZE = 8
nodes = st.integers(0, SIZE - 1)


@given(st.sets(st.tuples(nodes, nodes), max_size=12), st.integers(0, 4))
def test_traversal_finds_what_lies_within_the_depth_nearest_first(edges, depth):
    graph = Graph(Database(None), "default", system_clock)
    for node in range(SIZE):
        graph.put("entities", name=str(node), type="other", metadata={})
    for start, end in edges:
        ends = {"from_entity": str(start), "to_entity": str(end)}
        graph.put("relationships", **ends, rel_type="near", weight=1, metadata={})
    matrix = np.array([[(a, b) in edges for b in range(SIZE)] for a in range(SIZE)], dtype=float)
    hops = shortest_path(matrix, directed=False, indices=0)

    found = [int(node.entity["name"]) for node in graph.traverse("0", depth)]
    assert sorted(found) == [node for node in range(SIZE) if hops[node] <= depth]
    assert hops[found].tolist() == sorted(hops[found])
