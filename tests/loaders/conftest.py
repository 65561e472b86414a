import shutil

import pytest

import kg
from tests.support.hgnc_genes import make_gene_store


@pytest.fixture(scope="session")
def gene_store(tmp_path_factory):
    return make_gene_store(tmp_path_factory.mktemp("genes"))


@pytest.fixture
def genes(gene_store):
    shutil.copy(gene_store, "kgrank.db")
    return kg.open()
