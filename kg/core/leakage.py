"""Detect data leakage: layers derived from gene-phenotype links reveal the links that an evaluation holds out."""

from copy import replace

import numpy as np

from kg.errors import InputError, format_list, log

from .network import Layer, Network
from .resolver import IdentifierSource, Resolver


def mark_leaking_layers(network: Network, identifiers: IdentifierSource | None) -> Network:
    """Set `from_links` on each layer whose sampled annotations, resolved with `identifiers`, include a link."""
    if not any(layer.provenance.samples for layer in network.layers):
        return network
    resolver, links = Resolver(network, identifiers), set(map(frozenset, network.links.tolist()))

    def mark_layer(layer: Layer) -> Layer:
        if layer.provenance.from_links or not layer.provenance.samples:
            return layer
        id_columns = zip(*layer.provenance.samples, strict=True)
        pairs = np.column_stack([resolver.find_indices(ids) for ids in id_columns])
        from_links = any(frozenset(pair) in links for pair in pairs.tolist())
        return replace(layer, provenance=replace(layer.provenance, from_links=from_links))

    return network.with_layers(map(mark_layer, network.layers))


def drop_leaking_layers(network: Network, identifiers: IdentifierSource | None) -> Network:
    def is_leaking(layer: Layer) -> bool:
        # A layer of the links themselves is retained; the evaluation holds out its edges individually.
        is_link_layer = set(layer.between) == {"gene", network.disease_type} and not layer.provenance.built
        return bool(layer.provenance.from_links) and not is_link_layer

    names = [layer.name for layer in mark_leaking_layers(network, identifiers).layers if is_leaking(layer)]
    if not names:
        return network
    if len(names) == len(network.layers):
        raise InputError(
            "No layer is left to evaluate on: all are derived from gene-phenotype links. Load an independent layer.",
            code="insufficient_data",
        )
    log.warning(
        "leaking_layers_dropped",
        f"Leaving out {format_list(names)}: derived from gene-phenotype links, they would leak the held-out links.",
        layers=names,
    )
    return network.drop_layers(names)
