"""MinIO and a web server on loopback, which the tests start and stop."""

import base64
import hashlib
import json
import os
import re
import socket
import ssl
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from html import escape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit

import botocore.session
import pytest
import trustme
from botocore.config import Config
from servers import free_port, installed

KEY_ID, SECRET = "dummy-key-id", "dummy-s3cret"
AZURE_KEY = base64.b64encode(b"dummy-azure-key").decode()
_THEN = "Mon, 01 Jan 2024 00:00:00 GMT"
_CLOUD_SETTINGS = ("AWS_", "AZURE_", "GOOGLE_", "REQUESTS_CA", "CURL_CA")


@contextmanager
def running(command, port, folder, **settings):
    with (Path(folder) / "log").open("w+") as log:
        process = subprocess.Popen(
            list(map(str, command)), cwd=folder, env=os.environ | settings, stdout=log, stderr=log
        )
        try:
            for _ in range(1200):
                assert process.poll() is None, (Path(folder) / "log").read_text()
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.1)
            yield
        finally:
            process.kill()
            process.wait()


def use_only(monkeypatch, settings):
    """No setting of this machine's can send a client elsewhere."""
    for name in [name for name in os.environ if name.startswith(_CLOUD_SETTINGS)]:
        monkeypatch.delenv(name)
    for name, value in {**settings, "no_proxy": "127.0.0.1", "NO_PROXY": "127.0.0.1"}.items():
        monkeypatch.setenv(name, value)


@dataclass
class Bucket:
    """`put` and `delete` take a key."""

    url: str
    put: Callable
    delete: Callable

    def upload(self, folder, key):
        for file in filter(Path.is_file, Path(folder).rglob("*")):
            self.put(f"{key}/{file.relative_to(folder).as_posix()}", file.read_bytes())
        return f"{self.url}/{key}"


@dataclass
class Minio:
    endpoint: str
    client: object

    @property
    def settings(self):
        return {
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_ACCESS_KEY_ID": KEY_ID,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            **dict.fromkeys(["AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"], os.devnull),
        }

    def new_bucket(self, scheme="s3"):
        # No hyphen: the client for Google escapes it, and MinIO does not undo that.
        name = f"bank{os.urandom(4).hex()}"
        self.client.create_bucket(Bucket=name)
        return Bucket(
            f"{scheme}://{name}",
            lambda key, content: self.client.put_object(Bucket=name, Key=key, Body=content),
            lambda key: self.client.delete_object(Bucket=name, Key=key),
        )

    def make_public(self, bucket, prefix=""):
        name = urlsplit(bucket.url).netloc
        allowed = {"Effect": "Allow", "Principal": {"AWS": ["*"]}}
        within = {"Condition": {"StringLike": {"s3:prefix": [f"{prefix}*"]}}} if prefix else {}
        statements = [
            {**allowed, "Action": ["s3:GetObject"], "Resource": [f"arn:aws:s3:::{name}/{prefix}*"]},
            {
                **allowed,
                "Action": ["s3:ListBucket"],
                "Resource": [f"arn:aws:s3:::{name}"],
                **within,
            },
        ]
        policy = json.dumps({"Version": "2012-10-17", "Statement": statements})
        self.client.put_bucket_policy(Bucket=name, Policy=policy)


@contextmanager
def minio_server():
    port = free_port()
    command = [installed("minio") / "bin/minio", "server", "data", "--certs-dir", "certs"]
    command += ["--address", f"127.0.0.1:{port}", "--console-address", f"127.0.0.1:{free_port()}"]
    settings = {"MINIO_ROOT_USER": KEY_ID, "MINIO_ROOT_PASSWORD": SECRET}
    settings |= dict.fromkeys(["MINIO_UPDATE", "MINIO_BROWSER"], "off")
    with tempfile.TemporaryDirectory() as folder, running(command, port, folder, **settings):
        endpoint = f"http://127.0.0.1:{port}"
        client = botocore.session.Session().create_client(
            "s3",
            "us-east-1",
            endpoint_url=endpoint,
            aws_access_key_id=KEY_ID,
            aws_secret_access_key=SECRET,
            # It answers 503 until it is ready.
            config=Config(signature_version="s3v4", proxies={}, retries={"max_attempts": 9}),
        )
        with closing(client):
            client.list_buckets()
            yield Minio(endpoint, client)


@pytest.fixture(scope="session")
def minio():
    with minio_server() as server:
        yield server


@pytest.fixture
def s3(minio, monkeypatch):
    use_only(monkeypatch, minio.settings)
    return minio.new_bucket()


def google_settings(endpoint):
    key = dict.fromkeys(["private_key", "private_key_id", "client_email"], "")
    key |= {"gcs_base_url": endpoint, "disable_oauth": True}
    settings = {"GOOGLE_SKIP_SIGNATURE": "true", "GOOGLE_ALLOW_HTTP": "true"}
    return {"GOOGLE_SERVICE_ACCOUNT_KEY": json.dumps(key), **settings}


@pytest.fixture
def gs(minio, monkeypatch):
    """A stand-in, not an emulator: Google's XML API follows S3's, which MinIO speaks."""
    use_only(monkeypatch, google_settings(minio.endpoint))
    minio.make_public(bucket := minio.new_bucket("gs"))
    return bucket


@dataclass
class Site(Bucket):
    """A web server's files, its habits, and what it was asked and has sent.

    `before` is called with each request's range. `fault` is called with its number, and may give
    a status, or one of: drop, cut, slow head, slow body, steady.
    """

    files: dict = field(default_factory=dict)
    signature: str = ""
    has_ranges: bool = True
    has_etags: bool = True
    heeds_if_match: bool = True
    cuts_off: bool = False
    before: Callable = bool
    fault: Callable = lambda _: None
    asked: list = field(default_factory=list)
    sent: list = field(default_factory=list)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        site, url = self.server.site, urlsplit(self.path)
        site.asked.append(url.path)
        site.before(self.headers["Range"])
        fault = site.fault(len(site.asked))
        if isinstance(fault, int):
            return self.send_error(fault)
        if fault in ("drop", "slow head"):
            return fault == "drop" or self.trickle(b"HTTP/1.1 200 OK\r\nX: " + b"x" * 999, 1)
        if site.signature and site.signature not in url.query.split("&"):
            return self.send_error(403)
        if (content := self.content(url)) is None:
            return self.send_error(404)
        etag = f'"{hashlib.md5(content).hexdigest()}"'
        if site.heeds_if_match and self.headers.get("If-Match", etag) != etag:
            return self.send_error(412)
        span = site.has_ranges and re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers["Range"] or "")
        self.send_response(206 if span else 200)
        if span:
            self.send_header("Content-Range", f"bytes {span[1]}-{span[2]}/{len(content)}")
            content = content[int(span[1]) : int(span[2]) + 1]
        if site.has_etags:
            self.send_header("ETag", etag)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        if self.command == "GET":
            site.sent.append(len(content))
            if fault in ("slow body", "steady"):
                return self.trickle(content, 2**16 if fault == "steady" else 1)
            is_cut = site.cuts_off or fault == "cut"
            self.wfile.write(content[: (len(content) + 1) // 2] if is_cut else content)
        return None

    def trickle(self, content, size):
        with suppress(OSError):
            for at in range(0, len(content), size):
                self.wfile.write(content[at : at + size])
                time.sleep(0.1)

    do_HEAD = do_GET

    def content(self, url):
        return self.server.site.files.get(unquote(url.path)[1:])

    def log_message(self, *_):
        pass


class _Container(_Handler):
    """Azure's Get Blob is plain HTTP. This adds its List Blobs, for the container `bank`."""

    def content(self, url):
        files, query = self.server.site.files, dict(parse_qsl(url.query))
        if query.get("comp") != "list":
            return files.get(unquote(url.path).removeprefix("/bank/"))
        blobs = (
            f"<Blob><Name>{escape(key)}</Name><Properties><Last-Modified>{_THEN}</Last-Modified>"
            f"<Etag>{hashlib.md5(content).hexdigest()}</Etag><Content-Type>a/b</Content-Type>"
            f"<Content-Length>{len(content)}</Content-Length></Properties></Blob>"
            for key, content in sorted(files.items())
            if key.startswith(query.get("prefix", ""))
        )
        return f"<EnumerationResults><Blobs>{''.join(blobs)}</Blobs></EnumerationResults>".encode()

    def end_headers(self):
        self.send_header("Last-Modified", _THEN)
        super().end_headers()


@contextmanager
def serving(handler, tls=None):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        # With the usual queue of five, a sixth request at once waits a second.
        server.socket.listen(64)
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        url, files = f"http{'s' if tls else ''}://127.0.0.1:{server.server_port}", {}
        server.site = Site(url, files.__setitem__, files.pop, files)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server.site
        finally:
            server.shutdown()


@pytest.fixture
def web(tmp_path_factory, monkeypatch):
    """HTTPS, under an authority that only these tests trust."""
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(bundle := tmp_path_factory.mktemp("web") / "ca.pem")
    use_only(monkeypatch, {"REQUESTS_CA_BUNDLE": str(bundle)})
    with serving(_Handler, context) as site:
        yield site


@pytest.fixture
def az(monkeypatch):
    """A stand-in, which checks no key: conda-forge has no emulator of Azure."""
    with serving(_Container) as site:
        settings = {"AZURE_STORAGE_ACCOUNT_NAME": "dummy", "AZURE_STORAGE_ACCOUNT_KEY": AZURE_KEY}
        settings |= {"AZURE_STORAGE_ENDPOINT": site.url, "AZURE_ALLOW_HTTP": "true"}
        use_only(monkeypatch, settings)
        site.url = "az://bank"
        yield site


@pytest.fixture
def unsteady(request, monkeypatch):
    """A server whose faults can be chosen, for any scheme. Only Azure's can list its files."""
    if request.param in ("web", "az"):
        yield request.getfixturevalue(request.param)
        return
    with serving(_Container) as site:
        settings = {"s3": Minio(site.url, None).settings, "gs": google_settings(site.url)}
        use_only(monkeypatch, settings[request.param])
        site.url = f"{request.param}://bank"
        yield site
