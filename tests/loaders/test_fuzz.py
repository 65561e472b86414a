"""Corrupted copies of real files yield a valid result or an InputError, never another exception."""

import gzip
import random

import numpy as np
import pytest

import kg
from loaders.dispatch import read_sources
from loaders.layer import LayerTable
from loaders.seeds.node_list import read_seeds
from loaders.sources import derive_layer

INSERTIONS = [b"", b"\t", b"\n", b" ", b"\xff", b"\xc2\xb2", *b'" , - NA | : { [ # 1e999 -1 0 \\ ='.split()]
SYNTHETIC_FILES = {
    "a.toml": b"# "
    + b"a remark " * 20
    + b'\n[[layer]]\nfile = "e.tsv"\nbetween = ["gene", "gene"]\nmin_score = 0.1\n[[layer]]\nname = "b"\nbuild = "comembership"\nfile = "e.tsv"\nneighbours = 2\n',
    "a.yml": b"r: 0.7\neta: [1]\nmultiplex:\n  1:\n    layers: [e.tsv]\n    graph_type: [01]\n    tau: [1/1]\n",
    "a.sif": b"A pp B C\nB pd D\n",
    "a.edgelist": b"A B {'weight': 0.5}\nB C {}\n",
    "a.jsonl": b'{"description": "'
    + b"a remark " * 20
    + b'", "id": "A", "category": ["biolink:Gene"]}\n{"id": "B", "category": "biolink:Gene"}\n{"subject": "A", "predicate": "biolink:interacts_with", "object": "B"}\n',
    "m.txt": b"type\tfile_name\ngene\te.tsv\n",
}
SHARED_FILES = ["string/9606.protein.links.full.v11.0.txt", "string/9606.protein.info.v12.0.txt", "string/511145.protein.aliases.v12.0.txt", "interactions/biogrid.tab3.txt", "interactions/intact.mitab27.txt", "interactions/reactome.homo_sapiens.interactions.tab-delimited.txt", "genesets/goa_human.gaf.gz", "genesets/h.all.v7.0.symbols.gmt", "hpo/phenotype.hpoa", "hpo/genes_to_disease.txt", "hpo/hp.obo.gz", "genes/hgnc_complete_set.txt", "genes/Homo_sapiens.gene_info", "disease/disgenet_v6_curated.tsv", "kg/primekg_kg.csv.gz", "kg/hetionet-v1.0-edges.sif", "expression/Leukemia_hgu95av2.txt", "phenopackets/CTSA/PMID_24769197_patient.json"]  # fmt: skip
UNTRUNCATED_SUFFIXES = (
    ".json",
    ".obo.gz",
    "edges.sif",
    "aliases.v12.0.txt",
    "delimited.txt",
)  # their first lines alone yield no layer


def corrupt_bytes(data, rng):
    for _ in range(rng.choice([1, 1, 3, 10])):
        delimiter_offsets = [index for index, byte in enumerate(data) if byte in b"\t\n, :"] or [0]
        start = rng.randrange(len(delimiter_offsets))
        stop = delimiter_offsets[min(start + rng.choice([0, 1, 1, 1, 5, 10_000]), len(delimiter_offsets) - 1)]
        data = data[: delimiter_offsets[start] + 1] + rng.choice(INSERTIONS) + data[stop:]
    return data


@pytest.mark.parametrize(
    "name", [*SYNTHETIC_FILES, *(pytest.param(name, marks=pytest.mark.slow) for name in SHARED_FILES)]
)
def test_corrupted_file_yields_valid_result_or_input_error(request, write, name):
    write("e.tsv", "A\tB\t0.5\nC\tB\t1\n")
    if not (data := SYNTHETIC_FILES.get(name)):
        data = (request.getfixturevalue("shared") / "data/formats" / name).read_bytes()
        lines = (gzip.decompress(data) if name.endswith(".gz") else data).splitlines(keepends=True)
        data = b"".join(lines if name.endswith(UNTRUNCATED_SUFFIXES) else lines[: 45 if name.endswith(".gz") else 8])
    rng, outcomes = random.Random(name), []
    for content in [data, *(corrupt_bytes(data, rng) for _ in range(25 if name in SYNTHETIC_FILES else 12))]:
        path = write(name.rpartition("/")[2].removesuffix(".gz"), content)
        try:
            if "phenopackets" in name:
                assert len(read_seeds(path))
                outcomes.append("read")
                continue
            items = derive_layer("coexpression", path) if "expression" in name else read_sources([path])
        except kg.InputError:
            outcomes.append("rejected")
            continue
        outcomes.append("read")
        for table in (item for item in items if isinstance(item, LayerTable)):
            assert np.isfinite(table.edges.weights).all()
            assert (table.edges.weights > 0).all()
            assert all(ids.is_unique for ids in table.ids.values())
            assert all("" not in ids for ids in table.ids.values())
    # A reader that rejected every input would pass the checks above.
    assert outcomes[0] == "read"
    assert "read" in outcomes[1:]
