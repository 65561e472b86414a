"""A temporary embedded store that holds an attached graph's layers and runs in kgrank's schema."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from kg.core.network import Network
from kg.core.results import Ranking
from kg.store.embedded.database import EmbeddedDatabase
from kg.store.managed import ManagedStore
from kg.store.schema import STORE_PATTERN, format_node


def build_scratch_store(path: Path, network: Network | None, runs: Sequence[Ranking]) -> ManagedStore:
    store = ManagedStore(database := EmbeddedDatabase(path))
    if network:
        store.load_items(network.to_layer_tables(), replace=False)
    else:
        with database.open_load_session():  # creates the schema
            pass
    # A run may contain nodes that have since lost their edges, or have been deleted.
    tables = [network.nodes] if network else [pd.DataFrame(columns=["type", "id", "name"], dtype="str")]
    tables += [table for run in runs for table in (run.drop_absent_genes(), run.run.seeds.to_frame())]
    nodes = pd.concat(tables).sort_values("name").drop_duplicates(["type", "id"])
    with database.open_run_session([nodes]) as session:
        types = nodes["type"].unique().tolist()
        session.prepare_schema([node_type for node_type in types if node_type not in session.read_catalog().types], [])
        session.run_write(f"MATCH {STORE_PATTERN} SET store.types = $types", types=types)
        for node_type, rows in nodes.groupby("type"):
            session.add_nodes(node_type, pd.Index(rows["id"]))
            if len(names := rows[["id", "name"]].dropna()):
                session.run_write_per_row(names, f"MATCH {format_node('n', node_type, '{id: id}')} SET n.name = name")
    if runs:
        store.save_runs(runs)
    return store
