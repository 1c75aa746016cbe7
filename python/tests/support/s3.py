"""SeaweedFS as an S3 server, and a proxy in front of it that counts and cuts."""

import json
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote

from pyarrow import fs

from .processes import DEADLINE, free_ports, server

BUCKET = "kafka"
REGION = "us-east-1"
KEY, SECRET = "dummy", "dummy-secret"

# With these no client looks for credentials or a region anywhere else.
ENVIRONMENT = {
    "AWS_ACCESS_KEY_ID": KEY,
    "AWS_SECRET_ACCESS_KEY": SECRET,
    "AWS_DEFAULT_REGION": REGION,
    "AWS_EC2_METADATA_DISABLED": "true",
}
os.environ.update(ENVIRONMENT)


@dataclass(frozen=True)
class Endpoint:
    port: int

    def filesystem(self, attempts: int = 3, secret: str = SECRET) -> fs.S3FileSystem:
        return fs.S3FileSystem(
            access_key=KEY,
            secret_key=secret,
            region=REGION,
            scheme="http",
            endpoint_override=f"127.0.0.1:{self.port}",
            allow_bucket_creation=True,
            connect_timeout=DEADLINE,
            request_timeout=DEADLINE,
            retry_strategy=fs.AwsStandardS3RetryStrategy(max_attempts=attempts),
        )

    def url(self, prefix: str) -> str:
        settings = f"region={REGION}&scheme=http&endpoint_override=127.0.0.1:{self.port}"
        return f"s3://{BUCKET}/{prefix}?{settings}"

    def upload(self, folder: Path, prefix: str) -> None:
        filesystem = self.filesystem()
        for file in filter(Path.is_file, folder.rglob("*")):
            key = f"{BUCKET}/{prefix}/{file.relative_to(folder)}"
            with filesystem.open_output_stream(key, compression=None) as stream:
                stream.write(file.read_bytes())


@contextmanager
def seaweed(folder: Path) -> Iterator[Endpoint]:
    identity = {
        "name": "tests",
        "credentials": [{"accessKey": KEY, "secretKey": SECRET}],
        "actions": ["Admin", "Read", "Write", "List"],
    }
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    parts = ("s3", "master", "volume", "filer")
    flags = [f"-{part}.port{kind}" for part in parts for kind in ("", ".grpc")]
    ports = free_ports(len(flags))
    command = [
        *("weed", "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"),
        *("-master.telemetry=false", "-master.volumeSizeLimitMB=256", "-volume.max=20"),
        *("-s3", "-s3.config=s3.json", "-s3.port.iceberg=0"),
        *(f"{flag}={port}" for flag, port in zip(flags, ports, strict=True)),
    ]
    endpoint = Endpoint(ports[0])

    def takes_objects() -> bool:
        filesystem = endpoint.filesystem(attempts=1)
        try:
            filesystem.create_dir(BUCKET)
            with filesystem.open_output_stream(f"{BUCKET}/ready") as stream:
                stream.write(b"ready")
        except OSError:
            return False
        return True

    with server(command, folder, takes_objects):
        yield endpoint


@dataclass(frozen=True)
class Request:
    method: str
    """HEAD, GET or LIST."""
    path: str
    size: int
    """The size of the response's body."""


class Proxy(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, target: Endpoint) -> None:
        super().__init__(("127.0.0.1", 0), _Forwarder)
        self.target = target
        self.endpoint = Endpoint(self.server_address[1])
        self.requests: list[Request] = []
        self.cuts: Callable[[Request], bool] = lambda _: False
        """Whether to close the connection halfway through an answer."""

    def count(self, method: str, suffix: str = "") -> int:
        return sum(it.method == method and it.path.endswith(suffix) for it in self.requests)

    def fetched(self, suffix: str = "") -> int:
        return sum(
            it.size for it in self.requests if it.method == "GET" and it.path.endswith(suffix)
        )


class _Forwarder(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Proxy

    def do_GET(self) -> None:
        connection = HTTPConnection("127.0.0.1", self.server.target.port, timeout=DEADLINE)
        connection.request(self.command, self.path, headers=dict(self.headers))
        answer = connection.getresponse()
        body = answer.read()
        connection.close()
        method = "LIST" if "list-type" in self.path else self.command
        request = Request(method, unquote(self.path), len(body))
        self.server.requests.append(request)
        self.close_connection = self.server.cuts(request)
        if self.close_connection and not body:
            return
        self.send_response_only(answer.status)
        for name, value in answer.getheaders():
            if name.lower() != "transfer-encoding":
                self.send_header(name, value)
        if answer.getheader("Content-Length") is None:
            self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if self.close_connection else body)

    do_HEAD = do_GET


@contextmanager
def proxy(target: Endpoint) -> Iterator[Proxy]:
    with Proxy(target) as listener:
        threading.Thread(target=listener.serve_forever, args=(0.01,)).start()
        try:
            yield listener
        finally:
            listener.shutdown()
