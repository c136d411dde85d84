"""Waiting for the network, but not for long."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")


def in_background(work: Callable[[], T]) -> Future[T]:
    """Start work that may hang, as name look-ups do whatever the timeout.

    An executor's thread would keep the process from exiting; this one does not.
    """
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


def within(seconds: float, work: Callable[[], T]) -> T:
    """Return what `work` returns, or raise `TimeoutError` and leave it behind."""
    return in_background(work).result(seconds)


def failure_cause(error: Exception, host: str) -> str:
    """Return a clause that says why a request failed. Clients wrap TLS errors in their own."""
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        return (
            f"the certificate of {host} is not trusted (behind a company's proxy, set "
            "SSL_CERT_FILE to a file with its certificates)"
        )
    return f"{host} is out of reach, or has stopped answering"
