"""Retries, validation and caching of downloads, against a local mirror."""

import gzip
import re
from pathlib import Path
from types import SimpleNamespace

import pytest

import kg
from loaders.manifests.download import Downloader
from tests.support.mirror import read_provider_files, serve_files

SMALL_FILES = {
    "hgnc_complete_set.txt": ("hgnc", b"hgnc_id\tsymbol\nHGNC:5\tA1BG\nHGNC:7\tA2M\n"),
    "links.txt.gz": ("string", gzip.compress(b"protein1 protein2 combined_score\nA1BG A2M 900\n")),
    "genes_to_disease.txt": (
        "hpo-diseases",
        b"ncbi_gene_id\tgene_symbol\tassociation_type\tdisease_id\tsource\nNCBIGene:2\tA2M\tMENDELIAN\tOMIM:104300\tsource\n",
    ),
    "hp.obo": ("obo", b"[Term]\nid: HP:1\n\n[Term]\nid: HP:2\nis_a: HP:1\n"),
}


@pytest.fixture(autouse=True)
def single_immediate_retry(monkeypatch):
    monkeypatch.setattr("loaders.manifests.download.MAX_RETRIES", 1)
    monkeypatch.setattr("loaders.manifests.download.RETRY_DELAY_SECONDS", 0)


@pytest.fixture
def provider(write, tmp_path, monkeypatch):
    """A mirror of the recommended graph `small`. Its last two entries share a file, which is requested once."""
    with serve_files({name: content for name, (_, content) in SMALL_FILES.items()}) as server:
        entries = [
            f'[[layer]]\nfile = "{server.address}/not_mirrored/{name}"\nformat = "{format_name}"\n'
            for name, (format_name, _) in SMALL_FILES.items()
        ]
        write("small.toml", "".join([*entries, entries[-1], 'name = "hpo_copy"\n']))
        monkeypatch.setattr("loaders.manifests.manifest.GRAPH_DIRECTORY", tmp_path)
        server.fetch = ["fetch", "small", "--mirror", server.address, "--cache", "cache"]
        yield server


@pytest.fixture
def human_provider(shared):
    with serve_files(read_provider_files(shared)) as server:
        server.fetch = ["fetch", "human", "--mirror", server.address, "--cache", "cache"]
        yield server


def test_retry_delay_grows_linearly(provider, monkeypatch):
    delays = []
    monkeypatch.setattr("loaders.manifests.download.MAX_RETRIES", 3)
    monkeypatch.setattr("loaders.manifests.download.RETRY_DELAY_SECONDS", 1)
    monkeypatch.setattr("loaders.manifests.download.time", SimpleNamespace(sleep=delays.append))
    provider.faults["hp.obo"] = ["http_503"] * 4
    with pytest.raises(kg.InputError, match="in 4 attempts") as error:
        Downloader().fetch_file(f"{provider.address}/hp.obo")
    assert error.value.code == "download_failed"
    assert delays == [0, 1, 2, 3]


def test_fetch_human_retries_caches_and_records_provenance(kgrank, store, human_provider):
    human_provider.faults["phenotype.hpoa"] = ["disconnect"]
    assert set(kgrank(*human_provider.fetch).table["status"]) == {"loaded"}
    layers = kgrank("layers").table.set_index("name")
    assert layers["licence"].notna().all()
    assert layers["release"][["hgnc", "string", "disease_terms"]].tolist() == ["2026-09-01", "12.5", "2025-01-16"]
    assert set(kgrank(*human_provider.fetch).table["status"]) == {"unchanged"}
    assert human_provider.requests == dict.fromkeys(human_provider.files, 1) | {"phenotype.hpoa": 2}
    assert {agent.partition("/")[0] for agent in human_provider.user_agents} == {"kgrank"}
    # The samples are excerpts, which share few genes.
    assert "NOTCH3" in kgrank("rank", "Stroke", "Migraine", "--allow-disjoint", "--top", 3).table["name"].tolist()


@pytest.mark.parametrize(
    ("name", "fault"),
    [
        *(("genes_to_disease.txt", fault) for fault in ("disconnect", "no_length", "html", "plain_text", "http_503")),
        ("links.txt.gz", "truncated"),
    ],
)
def test_invalid_download_is_neither_loaded_nor_cached(kgrank, provider, name, fault):
    provider.faults[name] = [fault, fault]
    outcome = kgrank(*provider.fetch)
    assert outcome.code == 1
    assert f"{name} in 2 attempts" in outcome.err
    assert not Path("kgrank.db").exists()
    assert not list(Path("cache").rglob(f"*{name}"))


def test_gzip_file_with_content_encoding_is_not_decoded(kgrank, provider):
    provider.faults["links.txt.gz"] = ["gzip_encoding", "gzip_encoding"]
    assert set(kgrank(*provider.fetch).table["status"]) == {"loaded"}


def test_failed_refresh_keeps_cached_file(kgrank, provider):
    kgrank(*provider.fetch)
    provider.faults["hgnc_complete_set.txt"] = ["html", "html"]
    assert kgrank(*provider.fetch, "--refresh").code == 1
    assert set(kgrank(*provider.fetch).table["status"]) == {"unchanged"}
    provider.files["genes_to_disease.txt"] += b"NCBIGene:1\tA1BG\tMENDELIAN\tOMIM:100100\tsource\n"
    statuses = kgrank(*provider.fetch, "--refresh").table.set_index("layer")["status"]
    assert statuses[statuses != "unchanged"].to_dict() == {"genes_to_disease": "replaced"}


def test_failed_downloads_are_listed_and_replaced_by_local_copies(kgrank, provider):
    unavailable_names = ["hgnc_complete_set.txt", "hp.obo"]
    for name in unavailable_names:
        provider.faults[name] = ["http_503"] * 9
        Path(name).write_bytes(provider.files[name])
    assert re.findall(r"/([^/]+) in 2 attempts", kgrank(*provider.fetch).err) == unavailable_names
    assert provider.requests == dict.fromkeys(provider.files, 1) | dict.fromkeys(unavailable_names, 2)
    assert "must have the name" in kgrank(*provider.fetch, "--copy", "other.obo").err
    assert set(
        kgrank(*provider.fetch, "--copy", unavailable_names[0], "--copy", unavailable_names[1]).table["status"]
    ) == {"loaded"}
    assert provider.requests.total() == len(provider.files) + 2
