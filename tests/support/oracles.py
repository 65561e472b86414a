"""Slow reference implementations, written from the equations. They share no code with the engine."""

from collections import defaultdict

import numpy as np
from scipy import sparse


def build_dense_transitions(network, jump=None, cross=None):
    """The column-stochastic matrix over all copies, entry by entry, and each type's states by copy and node."""
    jump, cross, node_types = jump or {}, cross or {}, list(network.ids)
    layers_by_type = {
        node_type: [layer for layer in network.layers if layer.between == (node_type, node_type)]
        for node_type in node_types
    }
    states, state_count = {}, 0
    for node_type in node_types:
        shape = max(1, len(layers_by_type[node_type])), len(network.ids[node_type])
        states[node_type] = state_count + np.arange(shape[0] * shape[1]).reshape(shape)
        state_count += states[node_type].size

    weights_by_state = defaultdict(
        lambda: defaultdict(lambda: defaultdict(float))
    )  # by source state, target type and target state
    state_types = {state: node_type for node_type in node_types for state in states[node_type].ravel().tolist()}
    for layer in network.layers:
        first, second = layer.between
        for i, j, weight in zip(*(column.tolist() for column in layer.edges)):
            for (a, source), (b, target) in [((i, first), (j, second)), ((j, second), (i, first))][
                : 2 - layer.directed
            ]:
                if first == second:
                    copy = states[first][layers_by_type[first].index(layer)]
                    fraction = 1 - jump.get(first, 0.5) if len(layers_by_type[first]) > 1 else 1
                    weights_by_state[int(copy[a])][first][int(copy[b])] += fraction * weight
                else:
                    for start in states[source][:, a].tolist():
                        for end in states[target][:, b].tolist():
                            weights_by_state[start][target][end] += weight
    for node_type in node_types:
        for copies in states[node_type].T.tolist():
            for start in copies:
                for end in set(copies) - {start}:
                    weights_by_state[start][node_type][end] += jump.get(node_type, 0.5) / (len(copies) - 1)

    entries = []
    for start, by_type in weights_by_state.items():
        start_type, totals = (
            state_types[start],
            {node_type: sum(end_weights.values()) for node_type, end_weights in by_type.items()},
        )
        probabilities = {
            node_type: cross.get((start_type, node_type), 1 / len(node_types))
            for node_type in totals
            if node_type != start_type and totals[node_type]
        }
        crossing_probability = sum(probabilities.values())
        if totals.get(start_type):
            probabilities[start_type] = 1 - crossing_probability
        else:
            probabilities = {
                node_type: probability / crossing_probability if crossing_probability else 1 / len(probabilities)
                for node_type, probability in probabilities.items()
            }
        for node_type, probability in probabilities.items():
            entries += [
                (probability * weight / totals[node_type], end, start) for end, weight in by_type[node_type].items()
            ]
    values, rows, columns = zip(*entries) if entries else ((), (), ())
    return sparse.csr_array((values, (rows, columns)), shape=(state_count, state_count)), states


def compute_dense_scores(
    network, seeds, restart=0.7, jump=None, cross=None, eta=None, layer_weight=None, mean="geometric"
):
    """Scores by (type, id), for seeds given as {(type, id): weight}."""
    transitions, states = build_dense_transitions(network, jump, cross)
    start = np.zeros(transitions.shape[0])
    for (node_type, name), weight in seeds.items():
        layers = [layer.name for layer in network.layers if layer.between == (node_type, node_type)]
        tau = np.array([(layer_weight or {}).get(layer, 1) for layer in layers] or [1], float)
        type_weight = sum(other_weight for (other_type, _), other_weight in seeds.items() if other_type == node_type)
        start[states[node_type][:, network.ids[node_type].get_loc(name)]] = (
            (eta or {}).get(node_type, 1) * weight / type_weight * tau / tau.sum()
        )
    start /= start.sum()
    dense = transitions.toarray()
    dense[:, dense.sum(axis=0) < 0.5] = start[:, None]  # a dead end restarts
    visits = np.linalg.solve(np.eye(len(start)) - (1 - restart) * dense, restart * start)
    visits[visits < 1e-15] = 0  # rounding error, which a geometric mean would amplify
    scores = {}
    for node_type, copies in states.items():
        merged = (
            visits[copies].mean(axis=0) if mean == "arithmetic" else visits[copies].prod(axis=0) ** (1 / len(copies))
        )
        scores |= {(node_type, name): score for name, score in zip(network.ids[node_type], merged)}
    return scores
