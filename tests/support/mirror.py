"""A local HTTP server that mirrors the providers of public data."""

import gzip
import io
import threading
import zipfile
from collections import Counter
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pandas as pd


class MirrorHandler(BaseHTTPRequestHandler):
    """Serves `server.files` by name. Each request first consumes one of the file's queued `server.faults`."""

    protocol_version = "HTTP/1.1"

    def do_GET(self):
        name = self.path.lstrip("/")
        self.server.requests[name] += 1
        self.server.user_agents.add(self.headers["User-Agent"])
        body, fault = self.server.files[name], (self.server.faults.get(name) or [None]).pop(0)
        payload = {
            "html": b"<!DOCTYPE html><title>Down</title>",
            "plain_text": b"Service unavailable, try later\n",
        }.get(fault, body)
        payload = body[: len(body) // 2] if fault in ("disconnect", "no_length", "truncated") else payload
        self.send_response(503 if fault == "http_503" else 200)
        if fault != "no_length":
            self.send_header("Content-Length", len(body if fault == "disconnect" else payload))
        if fault == "gzip_encoding":
            self.send_header("Content-Encoding", "gzip")
        self.send_header("Last-Modified", "Tue, 01 Sep 2026 10:00:00 GMT")
        self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(payload)

    def log_message(self, *_):
        pass


@contextmanager
def serve_files(files):
    with ThreadingHTTPServer(("127.0.0.1", 0), MirrorHandler) as server:
        server.files, server.requests, server.faults, server.user_agents = files, Counter(), {}, set()
        server.address = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def decompress_files(directory, **names):
    return {name: gzip.decompress((directory / file).read_bytes()) for name, file in names.items()}


def read_hpo_files(shared):
    names = ("hp.obo", "phenotype.hpoa", "genes_to_disease.txt")
    return decompress_files(shared / "data/human", **{name: f"{name}.gz" for name in names})


def read_rat_files(shared):
    ontologies = {"pathway.obo": "pathway.obo.gz", "mp.obo": "MPheno_OBO.obo.gz", "RDO.obo": "rgd_do.obo.gz"}
    annotations = {
        f"rattus_genes_{new_suffix}": f"rattus_genes_{old_suffix}.gz"
        for new_suffix, old_suffix in (("pw", "pw"), ("mp", "mp"), ("rdo", "do"))
    }
    return decompress_files(shared / "data/rat", **ontologies, **annotations)


def make_small_human_graph(shared, seeds):
    """Real data under the file names of `fetch`, reduced to the neighbours of `seeds` and some disease genes."""

    def read_table(name, **options):
        return pd.read_csv(shared / "data" / name, sep="\t", dtype=str, **options)

    def encode_table(rows, delimiter="\t"):
        return rows.to_csv(sep=delimiter, index=False).encode()

    genes, string = read_table("csvd/hgnc_ids.tsv.gz"), read_table("csvd/string_v12_entrez.tsv.gz")
    links, files = read_table("human/genes_to_disease.txt.gz"), read_hpo_files(shared)
    seed_edges = string[["id_1", "id_2"]][
        string[["id_1", "id_2"]].isin({*genes["entrez_id"][genes["symbol"].isin(seeds)]}).any(axis=1)
    ]
    selected_genes = genes[
        genes["entrez_id"].isin(seed_edges.stack()) | genes["symbol"].isin([*seeds, *links["gene_symbol"][:500]])
    ]
    string = string[string[["id_1", "id_2"]].isin({*selected_genes["entrez_id"]}).all(axis=1)]
    links = links[links["gene_symbol"].isin(selected_genes["symbol"])]
    disease_ids = {b"database_id", *links["disease_id"].str.encode("ascii")}
    lines = files["phenotype.hpoa"].splitlines(keepends=True)
    sources, targets, protein = (
        "9606.ENSP" + ids.str.zfill(11) for ids in (string["id_1"], string["id_2"], selected_genes["entrez_id"])
    )
    edges = pd.DataFrame({"protein1": sources, "protein2": targets, "combined_score": string["combined_score"]})
    proteins = pd.DataFrame(
        {
            "#string_protein_id": protein,
            "preferred_name": selected_genes["symbol"],
            "protein_size": 1,
            "annotation": "-",
        }
    )
    symbols = {*selected_genes["symbol"].str.encode("ascii")}
    with gzip.open(shared / "data/evidence/goa_human_2018-12-03.gaf.gz") as file:
        go = [line for line in file if line[:1] == b"!" or line.split(b"\t", 3)[2] in symbols]
    ontologies = decompress_files(
        shared / "data/evidence", **{"go-basic.obo": "go_2022.obo.gz", "mp.obo": "mp_2019.obo.gz"}
    )
    return (
        read_provider_files(shared)
        | ontologies
        | {
            "HUMAN-uniprot.gaf.gz": gzip.compress(b"".join(go[:1] + go[1::4]), 1),
            "hgnc_complete_set.txt": encode_table(genes.assign(gene_group=selected_genes["symbol"].str[:3])),
            "9606.protein.links.v12.5.txt.gz": gzip.compress(encode_table(edges, " ")),
            "9606.protein.info.v12.5.txt.gz": gzip.compress(encode_table(proteins)),
            "genes_to_disease.txt": encode_table(links),
            "phenotype.hpoa": b"".join(
                line for line in lines if line[:1] == b"#" or line.split(b"\t")[0] in disease_ids
            ),
            "hp.obo": files["hp.obo"],
        }
    )


def read_provider_files(shared):
    """Real samples under the file names that `kgrank fetch human` requests."""
    samples = {path.name: path.read_bytes() for path in shared.glob("data/formats/*/*") if path.is_file()}
    unchanged_names = (
        "hgnc_complete_set.txt",
        "genes_to_disease.txt",
        "phenotype.hpoa",
        "reactome.homo_sapiens.interactions.tab-delimited.txt",
    )
    return (
        {name: samples[name] for name in unchanged_names}
        | read_evidence_files(shared)
        | {
            "hp.obo": gzip.decompress(samples["hp.obo.gz"]),
            "9606.protein.info.v12.5.txt.gz": gzip.compress(samples["9606.protein.info.v12.0.txt"]),
            "9606.protein.links.v12.5.txt.gz": samples["9606.protein.links.detailed.v12.0.txt.gz"],
        }
    )


def read_evidence_files(shared):
    """The first lines of the real evidence files, in their providers' current layouts."""

    def read_head(name, count=400):
        with gzip.open(shared / "data/evidence" / name, "rt") as file:
            return "".join(line for line, _ in zip(file, range(count)))

    with zipfile.ZipFile(archive := io.BytesIO(), "w") as pathways:
        pathways.writestr("ReactomePathways.gmt", read_head("ReactomePathways_2022-06.gmt.gz", 40))
    old_rows = [
        [cell.strip() for cell in line.split("\t")] for line in read_head("HMD_HumanPhenotype_2018.rpt.gz").splitlines()
    ]
    orthologs = "".join(f"{row[0]}\t{row[1]}\t{row[4]}\t{row[5]}\t{row[6].replace(' ', ', ')}\t\n" for row in old_rows)
    models = [
        f"a<x>/a<x>\ta<x>\tMGI:1\tB6\t{term}\t1\t{row[5]}\tMGI:2\n" for row in old_rows for term in row[6].split()
    ]
    constraint = pd.read_csv(io.StringIO(read_head("gnomad_v2.1_constraint_canonical.tsv.gz")), sep="\t")
    constraint = constraint.rename(
        columns={"oe_lof_upper": "lof.oe_ci.upper", "pLI": "lof.pLI", "mis_z": "mis.z_score"}
    )
    constraint = constraint[["gene", "transcript", "canonical", "lof.oe_ci.upper", "lof.pLI", "mis.z_score"]]
    gtex = "#1.2\n399\t53\n" + read_head("gtex_v7_median_tpm.tsv.gz").replace("gene_id\tGene_Name", "Name\tDescription")
    return {
        "ReactomePathways.gmt.zip": archive.getvalue(),
        "go-basic.obo": read_head("go_2022.obo.gz", 5000).encode(),
        "HUMAN-uniprot.gaf.gz": gzip.compress(read_head("goa_human_2018-12-03.gaf.gz").encode()),
        "mp.obo": read_head("mp_2019.obo.gz", 5000).encode(),
        "MGI_GenePheno.rpt": "".join(models).encode(),
        "HMD_HumanPhenotype.rpt": orthologs.encode(),
        "mondo.sssom.tsv": b"subject_id\tsubject_label\tpredicate_id\tobject_id\nMONDO:1\tx\tskos:exactMatch\tOrphanet:1\n",
        "upheno-cross-species.sssom.tsv": read_head("mp_hp_mgi_all.sssom.tsv.gz").encode(),
        "gnomad.v4.1.2.constraint_metrics.tsv.bgz": gzip.compress(constraint.to_csv(sep="\t", index=False).encode()),
        "GTEx_Analysis_2025-08-22_v11_RNASeQCv2.4.3_gene_median_tpm.gct.gz": gzip.compress(gtex.encode()),
    }
