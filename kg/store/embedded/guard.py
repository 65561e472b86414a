"""Reject queries that LadybugDB accepts but that have unintended effects."""

import re

from kg.errors import InputError, format_option, format_usage

# Strings, quoted names and comments, which are not searched for keywords.
LITERAL_OR_COMMENT = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|`[^`]*`|//[^\r\n]*|/\*.*?\*/""", re.DOTALL)
# LadybugDB treats any statement that does not modify the graph as read-only, even COPY TO, EXPORT, ATTACH and INSTALL.
READ_STATEMENT = re.compile(r"(?i)\s*((EXPLAIN(\s+LOGICAL)?|PROFILE)\s+)?(MATCH|OPTIONAL|WITH|UNWIND|RETURN|CALL)\b")
WRITE_STATEMENT = re.compile(r"(?i)\s*(CREATE|MERGE|ALTER|DROP|COMMENT)\b")
FILE_ACCESS = re.compile(
    r"(?i)\bLOAD\s+(FROM|WITH)\b|\bCALL\s*(?!show_|table_info|db_version|current_setting|storage_info|stats_info)\w+\s*\("
)
UNDIRECTED_PATTERN = re.compile(r"\)\s*-\s*\[\s*\w(?:[^\[\]]|\[[^\]]*\])*\]\s*-\s*\(")


def make_read_only_error() -> InputError:
    usage = format_usage("`kgrank query --write`", "query(..., write=True)")
    return InputError(f"This query changes the graph. Only {usage} allows that.")


def check_query(cypher: str, *, write: bool) -> None:
    code = LITERAL_OR_COMMENT.sub(lambda match: "name" if match[0][0] == "`" else " ", cypher)
    if write:
        # LadybugDB silently changes only the outgoing relationships that an undirected pattern matches.
        if UNDIRECTED_PATTERN.search(code) and re.search(r"(?i)\b(SET|DELETE|REMOVE)\b", code):
            raise InputError(
                "The embedded store would change only half of the relationships that an undirected pattern matches. "
                "Write it with an arrow, (a)-[r]->(b), and run it once for each direction."
            )
        return
    for statement in filter(str.strip, code.split(";")):
        if WRITE_STATEMENT.match(statement):
            raise make_read_only_error()
        if not READ_STATEMENT.match(statement) or FILE_ACCESS.search(statement):
            raise InputError(
                f"Without {format_option('write', True)}, a query starts with MATCH, WITH, UNWIND, RETURN or CALL, "
                f"and touches no file. To save its rows, use {format_usage('--out', 'the returned table')}."
            )
