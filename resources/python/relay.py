"""Connects layerscope-cli to the Python that lends a module, which runs SCRIPT itself: relay.py SOCKET SCRIPT"""

import os
import select
import socket
import sys

PIECE = 1 << 16


def relay(lender: socket.socket) -> None:
    """Until the lender ends the conversation."""
    sources = [lender.fileno(), 0]
    while True:
        for source in select.select(sources, [], [])[0]:
            data = os.read(source, PIECE)
            if source != 0 and not data:
                return
            if source != 0:
                sys.stdout.buffer.write(data)
                sys.stdout.buffer.flush()
            elif data:
                lender.sendall(data)
            else:
                sources.remove(0)
                lender.shutdown(socket.SHUT_WR)


if __name__ == "__main__":
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(sys.argv[1])
        connection.sendall(sys.argv[2].encode() + b"\n")
        relay(connection)
