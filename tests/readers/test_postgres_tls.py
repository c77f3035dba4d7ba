"""Each `sslmode` against servers with real certificates, which `openssl` makes. psql must agree."""

import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

import pytest
from postgres_destination import PostgresDestination, orders
from postgres_server import OWNER, Postgres, programs, running_server

KEY = "-newkey rsa:2048 -nodes"


@pytest.fixture(scope="module")
def destination_server() -> Iterator[Postgres]:
    """One of its own, since these tests change its settings."""
    with running_server() as server:
        yield server


@pytest.fixture(scope="module")
def certificates(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("certificates")

    def openssl(arguments: str) -> None:
        subprocess.run(["openssl", *arguments.split()], cwd=folder, check=True, capture_output=True)

    for name, subject in [("ca", "authority"), ("other", "authority"), ("self", "localhost")]:
        openssl(f"req -x509 {KEY} -subj /CN={subject} -keyout {name}.key -out {name}.crt")
    for name, subject, extension, days in [
        ("named", "ignored.test", "subjectAltName=DNS:localhost", 2),
        ("expired", "localhost", "subjectAltName=DNS:localhost", -1),
        ("common", "localhost", "basicConstraints=CA:FALSE", 2),
        ("bare", "localhost", "", 2),
        ("client", "loader", "", 2),
    ]:
        (folder / "extension").write_text(extension)
        openssl(f"req -new {KEY} -subj /CN={subject} -keyout {name}.key -out request")
        extensions = "-extfile extension" if extension else ""
        openssl(f"x509 -req -in request -CA ca.crt -CAkey ca.key -days {days} {extensions} -out {name}.crt")
    (folder / "index").touch()
    (folder / "ca.conf").write_text("[ca]\ndefault_ca=a\n[a]\ndatabase=index\ndefault_md=sha256\ncrlnumber=number\n")
    (folder / "number").write_text("01")
    authority = "ca -config ca.conf -cert ca.crt -keyfile ca.key"
    openssl(f"{authority} -gencrl -crldays 2 -out empty.crl")
    openssl(f"{authority} -revoke named.crt")
    openssl(f"{authority} -gencrl -crldays 2 -out revoked.crl")
    return folder


def serve(pg: PostgresDestination, certificates: Path, name: str, rule: str, settings: str = "") -> None:
    shutil.copytree(certificates, pg.denest.folder, dirs_exist_ok=True)
    data = pg.server.socket_folder / "data"
    for source, target in [(f"{name}.crt", "server.crt"), (f"{name}.key", "server.key"), ("ca.crt", "ca.crt")]:
        shutil.copy(certificates / source, data / target)
        if OWNER:
            shutil.chown(data / target, OWNER)
    (data / "pg_hba.conf").write_text(f"local all all trust\n{rule}\n")
    pg.server.run("pg_ctl", "stop", "--wait", "--mode=fast")
    pg.server.start(f"-c ssl=on -c ssl_ca_file=ca.crt {settings}")


def expect(pg: PostgresDestination, parameters: str, failure: str = "", host: str = "localhost") -> None:
    # The name is never looked up.
    url = pg.url(f"host={host}&hostaddr=127.0.0.1&{parameters}")
    psql = subprocess.run([programs() / "psql", "-Xw", url, "-c", ""], cwd=pg.denest.folder, capture_output=True)
    assert bool(psql.returncode) == bool(failure), psql.stderr
    command = [pg.denest.binary, "load", url, pg.write(orders(1))]
    done = subprocess.run(command, cwd=pg.denest.folder, capture_output=True, text=True)
    assert bool(done.returncode) == bool(failure) and failure in done.stderr, (parameters, done.stderr)


ONLY_TLS = "hostssl all all all scram-sha-256"
UNKNOWN = "not signed by an authority"
WRONG_NAME = "not valid for name"


@pytest.mark.parametrize("version", ["TLSv1.2", "TLSv1.3"])
def test_each_mode(pg: PostgresDestination, certificates: Path, version: str) -> None:
    serve(pg, certificates, "named", ONLY_TLS, f"-c ssl_max_protocol_version={version}")
    expect(pg, "sslmode=disable", "pg_hba.conf")
    for mode in ["allow", "prefer", "require"]:
        expect(pg, f"sslmode={mode}")
    for mode in ["require", "verify-ca", "verify-full"]:
        expect(pg, f"sslmode={mode}&sslrootcert=ca.crt")
        expect(pg, f"sslmode={mode}&sslrootcert=other.crt", UNKNOWN)
    expect(pg, "sslmode=verify-ca&sslrootcert=ca.crt", host="ignored.test")
    for host in ["ignored.test", "127.0.0.1"]:
        expect(pg, "sslmode=verify-full&sslrootcert=ca.crt", WRONG_NAME, host=host)
    expect(pg, "sslmode=verify-full", "no root certificate")
    expect(pg, "sslmode=verify-full&sslrootcert=system", UNKNOWN)
    expect(pg, "sslmode=verify-full&sslrootcert=ca.crt&sslcrl=empty.crl")
    expect(pg, "sslmode=verify-full&sslrootcert=ca.crt&sslcrl=revoked.crl", "evoked")
    (pg.denest.folder / ".postgresql").mkdir()
    shutil.copy(certificates / "ca.crt", pg.denest.folder / ".postgresql/root.crt")
    pg.load(orders(1), url=pg.url("host=localhost&hostaddr=127.0.0.1&sslmode=verify-full&channel_binding=require"))


def test_the_systems_authorities(pg: PostgresDestination, certificates: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    serve(pg, certificates, "named", ONLY_TLS)
    monkeypatch.setenv("SSL_CERT_FILE", str(certificates / "ca.crt"))
    pg.load(orders(1), url=pg.url("host=localhost&hostaddr=127.0.0.1&sslrootcert=system"))
    assert WRONG_NAME in pg.load(orders(1), url=pg.url("sslrootcert=system"), status=1)


@pytest.mark.parametrize("name, root", [("self", "self"), ("common", "ca")])
def test_a_host_in_the_common_name(pg: PostgresDestination, certificates: Path, name: str, root: str) -> None:
    serve(pg, certificates, name, ONLY_TLS)
    expect(pg, f"sslmode=verify-full&sslrootcert={root}.crt")
    expect(pg, f"sslmode=verify-full&sslrootcert={root}.crt", WRONG_NAME, host="another.test")
    expect(pg, "sslmode=verify-ca&sslrootcert=other.crt", UNKNOWN)


def test_an_expired_certificate(pg: PostgresDestination, certificates: Path) -> None:
    serve(pg, certificates, "expired", ONLY_TLS)
    expect(pg, "sslmode=require")
    expect(pg, "sslmode=verify-ca&sslrootcert=ca.crt", "xpired")


@pytest.mark.parametrize("version", ["TLSv1.2", "TLSv1.3"])
def test_client_certificates(pg: PostgresDestination, certificates: Path, version: str) -> None:
    serve(pg, certificates, "bare", "hostssl all all all cert", f"-c ssl_max_protocol_version={version}")
    expect(pg, "sslmode=require", "requires a valid client certificate")
    expect(pg, "sslmode=require&sslcert=client.crt&sslkey=client.key")
    (pg.denest.folder / "client.key").chmod(0o644)
    expect(pg, "sslmode=require&sslcert=client.crt&sslkey=client.key", "chmod 600")


def test_prefer_falls_back_and_require_does_not(pg: PostgresDestination, certificates: Path) -> None:
    serve(pg, certificates, "named", "hostnossl all all all scram-sha-256")
    expect(pg, "sslmode=prefer")
    expect(pg, "sslmode=require", "pg_hba.conf")
