"""Refusing a job that is too large, before the system starts to swap or kills the process."""

from fastreg import container

_MAX_UNCHECKED_BYTES = 1 << 26  # asking the system would take a noticeable share of a smaller job


def require_memory(n_bytes: float, what: str) -> None:
    """Raise MemoryError unless that many bytes are free, both on the machine and in any container."""
    if n_bytes < _MAX_UNCHECKED_BYTES:
        return
    import psutil

    available = min(psutil.virtual_memory().available, container.free_memory())
    if n_bytes > available:
        raise MemoryError(
            f"{what} needs {n_bytes / 1e9:,.1f} GB of memory, but only {available / 1e9:,.1f} GB is available"
        )
