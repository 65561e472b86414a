import os
import platform
import sys
from importlib import import_module

NAMES = [
    "walks",
    "process",
    "release",
    "large_jobs",
    "transfer",
    "inputs",
    "tables",
    "methods",
    "embedding",
    "idlp",
    "knowledge",
    "queries",
    "gds",
    "learned",
    "discovery",
    "patients",
    "loci",
    "trust",
    "data",
    "shapes",
    "everything",
]

print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}\n")
print("| Work | kgrank | Peer | Peer's time | Ratio |\n|---|---|---|---|---|")
for name in sys.argv[1:] or NAMES:
    if name not in NAMES:
        sys.exit(f"Choose from {', '.join(NAMES)}.")
    import_module(f"benchmarks.{name}").main()
