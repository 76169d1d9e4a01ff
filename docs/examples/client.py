#!/usr/bin/env python3
"""Compiles a file by speaking jitd's socket. Usage: client.py SOCKET FILE ARCH OUT"""
import hashlib
import json
import socket
import sys
from pathlib import Path
from typing import Any


def send(daemon: socket.socket, message: dict[str, Any], attachment: bytes = b"") -> None:
    if attachment:
        message["attachments"] = [len(attachment)]
    daemon.sendall(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n" + attachment)


def compile_file(daemon: socket.socket, path: Path, arch: str) -> bytes:
    source = path.read_bytes()
    params = {
        "source": {"sha256": hashlib.sha256(source).hexdigest()},
        "language": "ptx" if path.suffix == ".ptx" else "cuda",
        "name": str(path),
        "options": {"arch": arch},
        "output": "attachment",
    }
    send(daemon, {"id": 1, "method": "compile", "params": params})
    stream = daemon.makefile("rb")
    for line in stream:
        message = json.loads(line)
        if message.get("method") == "source":  # only on a miss
            send(daemon, {"id": message["id"], "result": {"attachment": 0}}, source)
        elif "error" in message:
            sys.exit(message["error"]["message"])
        elif not message["result"]["ok"]:
            sys.exit(message["result"]["log"])
        else:
            print(message["result"]["cache"])
            return stream.read(message["attachments"][0])
    sys.exit("the daemon hung up")


if __name__ == "__main__":
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(sys.argv[1])
        Path(sys.argv[4]).write_bytes(compile_file(connection, Path(sys.argv[2]), sys.argv[3]))
