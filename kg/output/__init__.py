"""Tables for the terminal and for files, and subnetworks for other tools."""
