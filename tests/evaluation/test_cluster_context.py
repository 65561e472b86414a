import numpy as np
import pytest
from distributed import LocalCluster

from kg.core.cluster import MAX_CHUNK_BYTES, connect_workers


@pytest.mark.slow
def test_large_context_reaches_workers_without_a_dask_warning(recwarn):
    context = np.arange(MAX_CHUNK_BYTES // 3)  # 8 bytes each, so three chunks
    options = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0", "processes": False}
    with LocalCluster(n_workers=2, **options) as cluster, connect_workers(cluster.scheduler_address) as workers:
        assert list(workers.map(np.take, context, [0, -1])) == [0, context[-1]]
    assert [warning for warning in recwarn if "large graph" in str(warning.message)] == []
