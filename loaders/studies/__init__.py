"""Read association results and gene positions, and group them into loci."""
