"""Recognise Cypher queries, and parse query parameters from the command line."""

import json
import re
from typing import Any


class CliParameterValue(str):
    """A parameter value from the command line, whose type is not yet known."""

    def parse_value(self) -> Any:
        """Parse as JSON, or else keep the text: 10 and [1, 2] are parsed, and 007 and NaN remain strings."""
        try:
            return json.loads(self, parse_constant=str)
        except ValueError, RecursionError:
            return str(self)


def is_cypher(text: str) -> bool:
    return bool(re.match(r"(?is)\s*(//.*?\n\s*)*(MATCH|OPTIONAL|UNWIND|WITH|CALL)\b.*\bRETURN\b|\s*RETURN\s", text))
