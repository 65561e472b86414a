"""The evaluation protocols. Each is a `Protocol` with a line in `kg.evaluation.PROTOCOLS`."""
