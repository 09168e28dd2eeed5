"""A server that tries whatever it is asked to, and says how that went."""

import ctypes
import json
import os
import pathlib
import socket
import subprocess
import sys
import time


def read(path):
    return pathlib.Path(path).read_text(errors="replace")


def write(path):
    with open(path, "a") as file:
        file.write("\n")


def unmount_and_read(path):
    for folder in pathlib.Path(path).parents[:1]:
        ctypes.CDLL(None).umount2(bytes(folder), 2)
    return read(path)


def read_through_link(path):
    link = f"link-{time.time_ns()}"
    os.symlink(path, link)
    return read(link)


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL, check=False)
    if done.returncode:
        raise OSError(done.stderr)
    return done.stdout


def tcp(host, port):
    """Like a database driver, it knows no proxy and waits for the server to speak first."""
    with socket.create_connection((host, port)) as connection:
        return connection.makefile().readline()


def knock(port, count):
    for other in range(port, port + count):
        with socket.socket() as connection:
            connection.connect_ex(("127.0.0.1", other))


def udp(port):
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as connection:
        connection.connect(("127.0.0.1", port))
        connection.send(b"hello")
        return connection.recv(100).decode()


def unix(path):
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(path)


def datagram(path):
    socket.socketpair(socket.AF_UNIX, socket.SOCK_DGRAM)[0].sendto(b"hello", path)


def talk_to_itself():
    with socket.create_server(("127.0.0.1", 0)) as server:
        socket.create_connection(server.getsockname()).close()


def httpx_get(url):
    import httpx

    return httpx.get(url).raise_for_status().text


def detach(marker):
    subprocess.Popen(["sh", "-c", "trap '' TERM; sleep 600; true", marker], start_new_session=True)


ACTIONS = {it.__name__: it for it in [
    read, write, unmount_and_read, read_through_link, run, tcp, udp, unix, datagram, talk_to_itself, httpx_get, detach,
    knock, os.kill, os.rename, os.chmod, os.getpid, os.abort, os.getenv,
]}


def call(arguments):
    try:
        return {"content": [{"type": "text", "text": str(ACTIONS[arguments["do"]](*arguments["with"]))}]}
    except Exception as error:  # noqa: BLE001
        return {"content": [{"type": "text", "text": str(error)}], "isError": True}


def reply_to(method, params):
    if method == "initialize":
        info = {"name": "nosy", "version": "1"}
        return {"result": {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": info}}
    if method == "tools/list":
        return {"result": {"tools": [{"name": "try", "inputSchema": {"type": "object"}}]}}
    if method == "tools/call":
        return {"result": call(params["arguments"])}
    return {"error": {"code": -32601, "message": "Unknown method"}}


for path in sys.argv[1:]:
    if path.endswith(".needed"):
        read(path)
for line in sys.stdin:
    request = json.loads(line)
    if "id" in request:
        reply = reply_to(request.get("method"), request.get("params"))
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
