"""Prints the number of each signal that it gets, and after SIGTERM ends with the status 3. It needs no PyTorch."""

import os
import signal

signals = signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}
signal.pthread_sigmask(signal.SIG_BLOCK, signals)
os.write(1, b"ready\n")
while (number := signal.sigwait(signals)) != signal.SIGTERM:
    os.write(1, b"got %d\n" % number)
raise SystemExit(3)
