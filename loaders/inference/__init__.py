"""Assign roles to a table's columns: by the user's options, a known layout and named rules, in that order."""
