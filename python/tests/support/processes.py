"""Servers on loopback, which end with the block that started them."""

import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

# Long enough for a loaded machine: a wait that lasts this long will never end.
DEADLINE = 300


def free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        servers = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [server.getsockname()[1] for server in servers]


def wait_for(what: str, is_done: Callable[[], bool]) -> None:
    start = time.monotonic()
    while not is_done():
        if time.monotonic() - start > DEADLINE:
            raise TimeoutError(f"timed out waiting for {what}")
        time.sleep(0.1)


@contextmanager
def server(command: Sequence[str], folder: Path, is_ready: Callable[[], bool]) -> Iterator[int]:
    """Starts a server and yields its process id. Its output goes to `output` in the folder."""
    with (folder / "output").open("wb") as output:
        process = subprocess.Popen(command, cwd=folder, stdout=output, stderr=output)
    try:
        wait_for(f"{command[0]} to start", lambda: process.poll() is not None or is_ready())
        assert process.poll() is None, (folder / "output").read_text()[-4000:]
        yield process.pid
    finally:
        process.kill()
        process.wait()
