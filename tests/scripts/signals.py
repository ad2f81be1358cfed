"""Prints the number of each signal that it gets, and after SIGTERM ends with the status 3. It needs no PyTorch."""

import os
import signal

signals = signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}
signal.pthread_sigmask(signal.SIG_BLOCK, signals)
print("ready", os.getpid(), flush=True)
while (number := signal.sigwait(signals)) != signal.SIGTERM:
    print("got", int(number), flush=True)
raise SystemExit(3)
