"""A real PostgreSQL on loopback, started for the tests."""

import contextlib
import itertools
import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

import psutil
import psycopg

from tests.e2e.deploy.programs import conda_program, pgbouncer, run, running
from tests.support.serving import free_port

PASSWORD = "s3cret-word"


class Postgres:
    def __init__(self, folder):
        self._folder, self._data = folder, folder / "data"
        self._port = free_port()
        self._names = (f"records_{number}" for number in itertools.count())
        self._user = {}
        # It refuses to run as root.
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            self._user = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            os.chown(folder, nobody.pw_uid, nobody.pw_gid)
        self._programs = _programs(folder)
        (folder / "password").write_text(PASSWORD)
        self._run(
            "initdb", "--username=gateway", f"--pwfile={folder / 'password'}", "--auth=password", "--no-sync"
        )

    def start(self):
        options = f"-p {self._port} -c listen_addresses=127.0.0.1 -c unix_socket_directories= -c fsync=off"
        self._run("pg_ctl", "start", "--wait", "--log", self._folder / "log", "--options", options)

    def stop(self):
        self._run("pg_ctl", "stop", "--wait", "--mode=fast")

    @contextlib.contextmanager
    def stopped(self):
        self.stop()
        try:
            yield
        finally:
            self.start()

    @contextlib.contextmanager
    def frozen(self):
        """Its connections stay open, and nothing answers on them."""
        parent = psutil.Process(int((self._data / "postmaster.pid").read_text().split()[0]))
        parent.suspend()
        processes = [parent, *parent.children()]
        try:
            _send(processes, signal.SIGSTOP)
            yield
        finally:
            _send(processes, signal.SIGCONT)

    @contextlib.contextmanager
    def pooled(self, url):
        """The same database behind PgBouncer, which lends its two connections out for a transaction at a time."""
        port, folder = free_port(), Path(tempfile.mkdtemp(dir=self._folder))
        folder.chmod(0o755)
        program, environment = pgbouncer(folder)
        (folder / "users").write_text(f'"gateway" "{PASSWORD}"\n')
        (folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={self._port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            f"auth_type = plain\nauth_file = {folder / 'users'}\npool_mode = transaction\ndefault_pool_size = 2\n"
        )

        def listens():
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        with running([program, folder / "pgbouncer.ini"], listens, env=environment, **self._user):
            yield url.replace(f":{self._port}/", f":{port}/")

    def new_database(self):
        name = next(self._names)
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self._url(name)

    def _url(self, name):
        return f"postgresql://gateway:{PASSWORD}@127.0.0.1:{self._port}/{name}"

    def _run(self, program, *arguments):
        command = [self._programs / program, "--pgdata", self._data, *arguments]
        run(*command, cwd=self._folder, stdin=subprocess.DEVNULL, **self._user)


@contextlib.contextmanager
def running_postgres():
    # Not pytest's folder, which another user can't enter.
    with tempfile.TemporaryDirectory(prefix="postgres-") as folder:
        server = Postgres(Path(folder))
        server.start()
        try:
            yield server
        finally:
            server.stop()


def _programs(folder):
    """The machine's own, or else conda-forge's."""
    for path in (shutil.which("initdb"), *sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))):
        if path:
            return Path(path).resolve().parent
    home = Path(conda_program("postgresql=17", "initdb")).parents[1]
    # Root's cache is closed to the user that runs it.
    return (shutil.copytree(home, folder / "programs", symlinks=True) if os.geteuid() == 0 else home) / "bin"


def _send(processes, number):
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.send_signal(number)
