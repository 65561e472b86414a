"""Redact passwords and tokens from URLs before they are displayed or stored."""

import re

# `Path` turns :// into :/
URL_PATTERN = re.compile(r"""(?i)\b((?:https?|s?ftp|tcp|tls|bolt|neo4j)(?:\+ssc?)?:/+)(\S*[^\s'").,:])""")
# A long path segment that mixes letters and digits is the access key of a shared link.
PATH_KEY_PATTERN = re.compile(r"(?<=/)(?=[\w-]*\d)(?=[\w-]*[A-Za-z])(?=[\w-]*[A-Za-z\d]{12})[\w-]{15,}(?=/)")


def redact_secrets(text: str) -> str:
    """Remove from each URL in `text` its user, password, query and fragment.

    >>> redact_secrets("Could not get https://me:sesame@example.org/a.tsv?token=sesame today")
    'Could not get https://example.org/a.tsv today'
    """

    def redact_url(match: re.Match[str]) -> str:
        scheme, remainder = match.groups()
        remainder = re.sub(r"^[^/?#]*@|^[^/?#]*:(?!\d*(?:[/?#]|$)).*@", "", remainder)
        return scheme + PATH_KEY_PATTERN.sub("...", re.split("[?#;]", remainder)[0])

    return URL_PATTERN.sub(redact_url, text)
