"""The compiled loops of the benchmark paper's methods. They are imported lazily."""
