"""Load knowledge graphs from files, with one layer per relation."""

from . import schemas as schemas
