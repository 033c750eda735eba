#!/usr/bin/python3
"""Stands in for an editor's server: answers every connection with its process ID and what it was sent.

usage: server.py [SOCKET_PATH]
"""

import os
import socket
import sys

if sys.argv[1:]:
    listener = socket.create_server(sys.argv[1], family=socket.AF_UNIX)
    address = sys.argv[1]
else:
    listener = socket.create_server(("127.0.0.1", 0))
    address = "127.0.0.1:%d" % listener.getsockname()[1]
print(f"listening=={address}== pid=={os.getpid()}==", flush=True)

while True:
    connection, _ = listener.accept()
    with connection, connection.makefile("rb") as lines:
        connection.sendall(b"%d %s" % (os.getpid(), lines.readline()))
