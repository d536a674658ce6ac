"""`--scheduler`: fitting on a Dask cluster."""

from collections.abc import Iterator
from contextlib import contextmanager

lazy import joblib

from timesift_core.data import TimesiftError


@contextmanager
def on_cluster(address: str | None) -> Iterator[None]:
    """Send the block's fits to the scheduler at `address`; without one, they run here."""
    if address is None:
        yield
        return
    try:
        from distributed import Client

        client = Client(address, timeout=10)  # type: ignore[no-untyped-call]
    except ImportError:
        raise TimesiftError('--scheduler needs Dask: pip install "dask[distributed]"') from None
    except (OSError, ValueError) as error:
        raise TimesiftError(f"No Dask scheduler answers at {address}: {error}") from error
    with client, joblib.parallel_config(backend="dask"):
        yield
