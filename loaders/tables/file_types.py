"""Detect file types that are not tables, so that the error can name the type and a conversion."""

import re
from pathlib import Path

from loaders.utils.errors import InputError

EXPORT_ADVICE = "Export its table as CSV."
FILE_TYPES_BY_SUFFIX = {
    ".rds .rda .rdata": ("an R data file", "In R, save its table with write.csv."),
    ".pkl .pickle .gpickle": ("a Python pickle", "In Python, save its table with to_csv."),
    ".h5 .hdf5 .h5ad .loom .npy .npz .mat .feather": ("a binary array file", EXPORT_ADVICE),
    ".db .sqlite .sqlite3": ("a database", EXPORT_ADVICE),
    ".pdf .doc .docx .ppt .pptx": ("a document", "Copy its table into a spreadsheet, and save that."),
    ".png .jpg .jpeg .gif .tif .tiff .svg": ("an image", "Pass the table of its source data."),
    ".cys": ("a Cytoscape session", "In Cytoscape, export the network as GraphML or CX2."),
    ".bam .cram .bcf .bw .bigwig": ("a sequencing data file", "Pass a table of genes."),
}
FILE_TYPES_BY_SIGNATURE = {
    r"version https://git-lfs": ("a Git LFS pointer", "Download the file that it points to."),
    r"(?i)<!doctype html|<html": ("a web page", "Download the file itself, not the page that shows it."),
    r"(?s)<\?xml.*<rdf:RDF|@prefix ": ("an OWL or RDF file", "Use the ontology's OBO file."),
    r"<\?xml|<[A-Za-z]+ xmlns": ("an XML file", "The only supported XML format is GraphML."),
    r'\{\s*"|\[\s*[\[{"]': ("a JSON file", "Supported JSON formats are phenopackets, CX2, KGX and Hetionet."),
    r"##fileformat=VCF": ("a VCF file", "Annotate its variants, and pass a table of their genes."),
    r"##gff-version|#!genome-build": ("a genome annotation", "Pass it to `kgrank loci` as the gene positions."),
    r">\S.*\n[A-Za-z*]{20}": ("a FASTA file", "Pass a table of IDs."),
    r"@\S.*\n[ACGTN]{20}": ("a FASTQ file", "Pass a table of IDs."),
    r"%%MatrixMarket": ("a Matrix Market file, which has no IDs", "Write it as a table of edges."),
    r"(strict )?(di)?graph\b[^\n\[]*\{": ("a Graphviz file", "Write it as GraphML, GML or a table of edges."),
    r"(?i)\*(vertices|network)\b": ("a Pajek file", "Write it as GraphML, GML or a table of edges."),
}


def check_file_suffix(path: Path) -> None:
    for suffixes, (file_type, remedy) in FILE_TYPES_BY_SUFFIX.items():
        if path.suffix.lower() in suffixes.split():
            raise InputError(f"this is {file_type}, not a table. {remedy}", path)


def check_file_signature(text: str, path: Path) -> None:
    for pattern, (file_type, remedy) in FILE_TYPES_BY_SIGNATURE.items():
        if re.match(pattern, text.lstrip()):
            raise InputError(f"this is {file_type}, not a table. {remedy}", path)
