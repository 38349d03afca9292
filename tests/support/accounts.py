"""Accounts and certificates for the tests of logging in."""

import subprocess
from pathlib import Path
from urllib.parse import quote

import pytest

PASSWORD = "s3cr3t/@:?#% '\"\\é"


@pytest.fixture
def user(mysql):
    """Makes a user, whose name is the database's, and returns the user's part of a URL."""

    def create(privileges="all", clause="", *, on="*", password=PASSWORD):
        mysql.sql(f"create user {mysql.name} identified by %s {clause}", password)
        mysql.sql(f"grant {privileges} on {mysql.name}.{on} to {mysql.name}")
        return f"{mysql.name}:{quote(password, safe='')}"

    return create


def make_certificate(server, name):
    """A certificate for 127.0.0.1 that is its own authority. Its key is beside it."""
    files = ["-keyout", f"{name}.key", "-out", f"{name}.pem"]
    subject = ["-subj", f"/CN={name}", "-addext", "subjectAltName=IP:127.0.0.1"]
    command = [server.programs / "openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes"]
    subprocess.run([*command, *files, *subject], check=True, capture_output=True)
    return Path(f"{name}.pem").resolve()
