"""Ending as on Ctrl-C when told to stop in any way, so that what was set up is taken down."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def signals_interrupt(*, once: bool = False) -> Iterator[None]:
    """With `once`, later signals cannot cut the taking down short. A closed terminal often sends two."""
    interrupted = False

    def interrupt(*_: object) -> None:
        nonlocal interrupted
        if not (once and interrupted):
            interrupted = True
            raise KeyboardInterrupt

    numbers = [signal.SIGINT, signal.SIGTERM]  # SIGINT too, which a shell has its background jobs ignore
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as under nohup
        numbers.append(signal.SIGHUP)
    before = {number: signal.signal(number, interrupt) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
