"""A throwaway PostgreSQL server on loopback, started from whatever binaries are installed."""

import os
import pwd
import secrets
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from tests.harness.bot import _reserve_port
from tests.harness.waiting import eventually

_OPTIONS = ("listen_addresses=127.0.0.1", "unix_socket_directories=", "fsync=off", "shared_buffers=32MB")


def find_binaries():
    """Debian keeps the server off PATH, in one folder per version."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda path: float(path.parts[-3]))
    initdb = debian[-1] if debian else shutil.which("initdb")
    return initdb and Path(initdb).resolve().parent


class Postgres:
    def __init__(self, binaries):
        self._binaries = binaries
        self._numbers = count()
        self._password = secrets.token_hex(8)
        self._process = None
        self._reservation, self.port = _reserve_port()
        # Not pytest's folder, which is closed to the user that the server may have to run as.
        self._folder = Path(tempfile.mkdtemp(prefix="kinline-postgres-"))
        self._how = {"cwd": self._folder, "env": {"LC_ALL": "C"}, "stdin": subprocess.DEVNULL}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            nobody = pwd.getpwnam("nobody")
            os.chown(self._folder, nobody.pw_uid, nobody.pw_gid)
            self._how |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}

    def create(self):
        (self._folder / "password").write_text(self._password)
        (self._folder / "password").chmod(0o644)
        access = ["--username=kinline", "--pwfile=password", "--auth=scram-sha-256"]
        command = [self._binaries / "initdb", "--pgdata=data", "--encoding=UTF8", "--no-sync", *access]
        done = subprocess.run(command, capture_output=True, text=True, **self._how)
        assert done.returncode == 0, done.stderr

    def start(self):
        options = [f"--{option}" for option in (*_OPTIONS, f"port={self.port}")]
        with (log := self._folder / "log").open("ab") as output:
            command = [self._binaries / "postgres", "-D", "data", *options]
            self._process = subprocess.Popen(command, stdout=output, stderr=output, **self._how)
        eventually(lambda: self._process.poll() is not None or self._answers(), 60, "PostgreSQL to start")
        assert self._process.poll() is None, log.read_text()

    def stop(self, *, crash=False):
        """Cuts every connection. After `crash`, the next start has to recover from the log."""
        self._process.send_signal(signal.SIGQUIT if crash else signal.SIGINT)
        self._process.wait(60)

    @contextmanager
    def down(self, *, crash=False):
        self.stop(crash=crash)
        try:
            yield
        finally:
            self.start()

    @contextmanager
    def database(self, options=""):
        name = f"test_{next(self._numbers)}"
        self._execute(f"CREATE DATABASE {name} {options}")
        yield self._url(name)
        self._execute(f"DROP DATABASE {name} WITH (FORCE)")

    def close(self):
        if self._process:
            self.stop(crash=True)
        self._reservation.close()
        shutil.rmtree(self._folder)

    def _url(self, name):
        return f"postgresql://kinline:{self._password}@127.0.0.1:{self.port}/{name}"

    def _execute(self, statement):
        import psycopg

        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(statement)

    def _answers(self):
        import psycopg

        try:
            self._execute("SELECT 1")
        except psycopg.OperationalError:
            return False
        return True
