"""Run jobs in this process or on a Dask cluster, with the same interface and the same results."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import cached_property, partial
from itertools import islice
from typing import Any

lazy import cloudpickle  # installed with Dask

from kg.errors import InputError, KgrankError, format_option, log
from loaders import check_cancelled

MAX_CHUNK_BYTES = 8_000_000  # Dask warns about a task of over 10 MB


class Workers:
    """Runs jobs sequentially in this process. Each job may use several threads."""

    partition_count = 1  # how many jobs a divisible workload is split into

    def map[Context, Job, Result](
        self, function: Callable[[Context, Job], Result], context: Context, jobs: Iterable[Job]
    ) -> Iterator[Result]:
        """The results in order. `context`, such as the network, is sent to each worker once."""
        return (function(context, job) for job in jobs)


class Cluster(Workers):
    def __init__(self, client: Any):
        self.client = client
        if not client.nthreads():  # on a batch system the workers may still be queued
            log.info("cluster_waiting", "Waiting for the cluster's first worker.")
            client.wait_for_workers(1)
        self.partition_count = 2 * len(client.nthreads())

    def map[Context, Job, Result](
        self, function: Callable[[Context, Job], Result], context: Context, jobs: Iterable[Job]
    ) -> Iterator[Result]:
        # The scheduler keeps a task's arguments and can run it again. Scattered data is lost with its last replica.
        submit = partial(self.client.submit, pure=False)
        payload = submit(_PickledContext, *(submit(bytes, chunk) for chunk in _pickle_in_chunks(context)))
        futures = (submit(_run_job, _OpaqueArgument(function), payload, _OpaqueArgument(job)) for job in jobs)
        pending = deque(islice(futures, 2 * self.partition_count))
        while pending:
            check_cancelled()
            pending.extend(islice(futures, 1))
            yield pending.popleft().result()


def _pickle_in_chunks(value: Any) -> Iterator[bytes]:
    data = cloudpickle.dumps(value)
    return (data[offset : offset + MAX_CHUNK_BYTES] for offset in range(0, len(data), MAX_CHUNK_BYTES))


class _OpaqueArgument:
    """Prevents Dask from traversing a tuple or a list."""

    def __init__(self, content: Any):
        self.content = content


class _PickledContext:
    """Each worker unpickles it once. What jobs then cache on the content is not sent to other workers."""

    def __init__(self, *chunks: bytes):
        self.data = b"".join(chunks)

    def __reduce__(self) -> tuple[Any, ...]:
        return _PickledContext, (self.data,)

    @cached_property
    def content(self) -> Any:
        return cloudpickle.loads(self.data)


def _run_job(function: _OpaqueArgument, context: _PickledContext, job: _OpaqueArgument) -> Any:
    return function.content(context.content, job.content)


@contextmanager
def connect_workers(scheduler: str | None) -> Iterator[Workers]:
    if scheduler is None:
        yield Workers()
        return
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        message = f'{format_option("scheduler")} requires Dask. Install kgrank with it: pip install ".[dask]"'
        raise InputError(message, code="cluster_error") from None
    try:
        client = Client(scheduler, timeout=10, set_as_default=False)
    except OSError, ValueError:
        message = f"Cannot reach a Dask scheduler at {scheduler}. Check that it is running."
        raise InputError(message, code="cluster_error") from None
    with client:
        try:
            yield Cluster(client)
        except (KilledWorker, CancelledError) as error:
            message = f"A cluster job failed permanently ({error}). Check the workers, and retry."
            raise KgrankError(message, code="cluster_error") from None
