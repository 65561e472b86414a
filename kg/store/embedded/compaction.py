"""Copy a store into a new file. LadybugDB reuses the pages that a deletion frees, but never truncates its file."""

from kg.store import schema

from .session import EmbeddedSession

MAX_FREE_FRACTION = 0.25  # of the pages of a file
METADATA_TABLES = ("KgrankStore", "Layer", "KgrankNames", "KgrankAsRead", "KgrankAttributes", "Run")
PLAIN_TYPES = ("STRING", "INT64", "DOUBLE", "BOOL", "STRING[]", "INT64[]")


def should_compact(session: EmbeddedSession) -> bool:
    """False if the user has extended the schema by more than plain columns, which a copy might lose."""
    free_pages = sum(row["num_pages"] for row in session.run("CALL fsm_info() RETURN num_pages"))
    if free_pages <= MAX_FREE_FRACTION * session.run("CALL file_info() RETURN num_pages")[0]["num_pages"]:
        return False
    node_tables = map(schema.format_label, ["gene", "phenotype", "disease", *session.read_catalog().types])
    managed_tables = {*METADATA_TABLES, *node_tables, *schema.LAYER_RELATIONSHIPS.split("|"), *schema.RUN_RELATIONSHIPS}
    tables = session.run("CALL show_tables() RETURN name, comment")
    columns = [column for table in tables for column in session.read_columns(table["name"])]
    return (
        all(table["name"] in managed_tables and not table["comment"] for table in tables)
        and all(column.type in PLAIN_TYPES and column.default == "NULL" for column in columns)
        and not session.run("CALL show_macros() RETURN name")
        and not session.run("CALL show_sequences() RETURN name")
        and all(row["index_name"] == "_PK" for row in session.run("CALL show_indexes() RETURN index_name"))
    )


def copy_tables(old_store: EmbeddedSession, new_store: EmbeddedSession) -> None:
    keys = {}
    for table in old_store.list_tables("NODE"):
        columns = old_store.read_columns(table)
        (keys[table],) = (column.name for column in columns if column.is_key)
        new_store.run(f"CREATE NODE TABLE `{table}`({', '.join(map(str, columns))}, PRIMARY KEY({keys[table]}))")
        values = ", ".join(f"n.`{column.name}`" for column in columns)
        if len(rows := old_store.read_arrow(f"MATCH (n:`{table}`) RETURN {values}")):
            new_store.run(f"COPY `{table}` FROM $rows", rows=rows)
    for table in old_store.list_tables("REL"):
        columns, pairs = old_store.read_columns(table), old_store.read_connections(table)
        new_store.create_relationship_table(table, pairs, columns)
        values = ", ".join(f"r.`{column.name}`" for column in columns)
        for source, target in pairs:
            match = f"MATCH (a:`{source}`)-[r:{table}]->(b:`{target}`)"
            if len(rows := old_store.read_arrow(f"{match} RETURN a.{keys[source]}, b.{keys[target]}, {values}")):
                new_store.run(f"COPY {table} FROM $rows (from='{source}', to='{target}')", rows=rows)
