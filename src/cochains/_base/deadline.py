"""A bound on the time of pure Python work, in any thread and on any system."""

import contextlib
import ctypes
import threading
from collections.abc import Iterator

from .checks import positive


@contextlib.contextmanager
def deadline(seconds: float, message: str) -> Iterator[None]:
    """Raise a `TimeoutError` from the block once it has run so long."""

    class Expired(BaseException):
        """Neither `except Exception` nor another deadline within this one swallows it."""

    arguments = ctypes.c_ulong(threading.get_ident()), ctypes.py_object(Expired)
    interrupt = ctypes.pythonapi.PyThreadState_SetAsyncExc
    timer = threading.Timer(positive(seconds, "timeout"), interrupt, arguments)
    try:
        try:
            timer.start()
            yield
        finally:
            timer.cancel()
            timer.join()
    except Expired:
        raise TimeoutError(message) from None
