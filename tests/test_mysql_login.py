"""~/.my.cnf, Unix sockets, client certificates and authentication plug-ins."""

import getpass
import socket
import threading
from pathlib import Path
from urllib.parse import quote

import pytest
from support.accounts import make_certificate
from support.loads import write_csv, written

ROWS = [(1, "a"), (2, "b")]


@pytest.fixture
def option_file(dray, mysql, user):
    """Writes ~/.my.cnf, for a user with the password s3cr3t."""
    user(password="s3cr3t")

    def write(text, name=".my.cnf"):
        server = mysql.server
        known = {"user": mysql.name, "port": server.port, "socket": server.socket}
        path = dray.home / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(text.format(home=dray.home, ca=server.data / "ca.pem", **known).encode())
        path.chmod(0o600)
        return path

    return write


def connected_as(dray, url, *options):
    """The user, and the kind of connection, as the server sees them."""
    query = "select user() as u"
    return dray("copy", url, "-", "-r", f"query={query}", *options).text.split()[1]


TCP = "[client]\nuser={user}\nhost=127.0.0.1\nport={port}\n"


@pytest.mark.parametrize(
    "text",
    [
        TCP + "password=s3cr3t",
        "\ufeff" + TCP.replace("\n", "\r\n") + "password=s3cr3t\r\n",
        TCP + "password=old\n\n  [ MySQL ] # ours\n;password=x\n\tloose_password = 's3cr3t' # it's",
        TCP + "[client-server]\npassword=s3cr3t\n[client_prod]\npassword=x\n[mysqld]\nport=1",
        TCP + "!include {home}/missing\n!include {home}/more/1.cnf\n[mysqldump]\npassword=x",
        "!includedir {home}/more\n" + TCP + "no-beep\ndefault-character-set=latin1\ndatabase=x",
    ],
)
def test_option_files_as_people_have_them(dray, mysql, option_file, text):
    option_file("[client]\npassword=x", "more/0.cnf")
    option_file("[client]\npassword=s3cr3t\n[mysqld]", "more/1.cnf")
    option_file("[client]\npassword=x", "more/2.bak")
    option_file(text)
    dray("copy", write_csv("id,v", ROWS), f"mysql:///{mysql.name}/t")
    assert mysql.rows() == ROWS
    assert connected_as(dray, f"mysql:///{mysql.name}") == f"{mysql.name}@127.0.0.1"


@pytest.mark.parametrize(
    ("text", "mode"),
    [
        ("[client]\npassword=s3cr3t", 0o666),
        ("[client_prod]\npassword=s3cr3t", 0o600),
        ("[mysqldump]\npassword=s3cr3t", 0o600),
        ("[client]\npassword=s3cr3t\n[mysql]\npassword", 0o600),
    ],
)
def test_a_password_that_the_mysql_client_would_not_use(dray, mysql, option_file, text, mode):
    option_file(text).chmod(mode)
    assert "using password: NO" in dray("status", mysql.url(account=mysql.name), status=1).stderr


def test_a_group_suffix(dray, mysql, option_file):
    option_file(TCP + "password=x\n[client_prod]\npassword=s3cr3t")
    dray("status", f"mysql:///{mysql.name}/t", env={"MYSQL_GROUP_SUFFIX": "_prod"})


def test_the_command_overrides_the_file(dray, mysql, option_file):
    option_file("[client]\nuser=x\npassword=x\nport=1\nsocket={home}/none\nssl-mode=VERIFY_CA")
    url = mysql.url().replace("127.0.0.1", "localhost")
    assert connected_as(dray, url.removesuffix("/t"), "-r", "ssl_mode=REQUIRED") == "dray@127.0.0.1"


@pytest.mark.parametrize(
    ("lines", "status", "words"),
    [
        ("ssl-ca={ca}", 0, ""),
        ("ssl", 0, ""),
        ("ssl_mode=REQUIRED\nssl-ca=stranger.pem", 0, ""),
        ("ssl-ca=stranger.pem", 1, "certificate"),
        ("ssl-mode=VERIFY_CA", 1, "certificate"),
        ("ssl-ca={ca}\nssl-verify-server-cert", 1, "another host"),
        ("ssl-ca={ca}\nssl-mode=verify_identity", 1, "another host"),
        ("ssl-mode=DISABLED", 1, "Access denied"),
        ("skip-ssl", 1, "Access denied"),
        ("ssl-mode=VERIFY", 2, ".my.cnf:6"),
        ("port=s3cr3t", 2, ".my.cnf:6"),
        ("ssl-fp=00", 2, "fingerprint"),
        ("!include {home}/.my.cnf\n" * 3, 2, "without end"),
    ],
)
def test_tls_settings_guard_the_stored_password(dray, mysql, option_file, lines, status, words):
    mysql.sql(f"alter user {mysql.name} require ssl")
    if "stranger" in lines:
        make_certificate(mysql.server, "stranger")
    option_file(TCP + "password=s3cr3t\n" + lines)
    message = dray("status", mysql.url(account=mysql.name), status=status).stderr
    assert words in message and "s3cr3t" not in message


@pytest.mark.parametrize("place", ["option", "property", "host", "jdbc", "file", "environment"])
def test_unix_sockets(dray, mysql, option_file, place):
    path, account = mysql.server.socket, f"{mysql.name}:s3cr3t"
    url, options = f"mysql://{account}@localhost/{mysql.name}", {"table": "t"}
    dray.env["MYSQL_UNIX_PORT"] = str(path if place == "environment" else dray.home / "none")
    if place == "option":
        options["socket"] = path
    elif place == "property":
        url += f"?unix_socket={path}"
    elif place == "host":
        url = url.replace("localhost", quote(str(path), safe=""))
    elif place == "jdbc":
        url = url.replace("mysql:", "jdbc:mariadb:") + f"?localSocket={path}"
    elif place == "file":
        option_file("[client]\nport=1\nsocket={socket}")
    dray("copy", write_csv("id,v", ROWS), url, *written(**options))
    assert mysql.rows() == ROWS
    socket_option = ["-r", f"socket={path}"] if place == "option" else []
    assert connected_as(dray, url, *socket_option) == f"{mysql.name}@localhost"


def test_a_socket_with_another_host_is_refused(dray, mysql):
    result = dray("status", mysql.url(), *written(socket=mysql.server.socket), status=2)
    assert "localhost" in result.stderr


@pytest.mark.parametrize(
    "mode", ["DISABLED", "PREFERRED", "REQUIRED", "VERIFY_CA", "VERIFY_IDENTITY"]
)
def test_each_ssl_mode_in_reading(dray, mysql, user, mode):
    mysql.sql("create table t select 7 as n")
    options = ["-r", f"ssl_mode={mode}"]
    options += ["-r", f"ssl_ca={mysql.server.data / 'ca.pem'}"] * mode.startswith("VERIFY")
    url = mysql.url(account=user("select", "require ssl"))
    result = dray("copy", url, "-", *options, status=None)
    words = {"DISABLED": "Access denied", "VERIFY_IDENTITY": "another host"}.get(mode)
    assert (result.status, result.text) == ((1, "") if words else (0, "n\n7\n"))
    assert (words or "") in result.stderr


def test_a_client_certificate(dray, mysql, user):
    url = mysql.url(account=user(clause="require x509"))
    assert "Access denied" in dray("status", url, status=1).stderr
    name = "ca" if mysql.server.is_mariadb else "client-cert"
    key = "key" if mysql.server.is_mariadb else "client-key"
    data = mysql.server.data
    dray("status", url, *written(ssl_cert=data / f"{name}.pem", ssl_key=data / f"{key}.pem"))


@pytest.mark.parametrize("ssl_mode", ["DISABLED", "REQUIRED"])
@pytest.mark.parametrize(
    "method",
    [
        pytest.param("with caching_sha2_password by 'pw'", marks=pytest.mark.mysql_only),
        pytest.param("with sha256_password by 'pw'", marks=pytest.mark.mysql_only),
        pytest.param(
            "via mysql_native_password using password('pw')", marks=pytest.mark.mariadb_only
        ),
        pytest.param("via ed25519 using password('pw')", marks=pytest.mark.mariadb_only),
    ],
)
def test_authentication_plug_ins(dray, mysql, method, ssl_mode):
    if "ed25519" in method:
        mysql.sql("install plugin if not exists ed25519 soname 'auth_ed25519'")
    mysql.sql(f"create user {mysql.name} identified {method}")
    mysql.sql(f"grant all on {mysql.name}.* to {mysql.name}")
    command = ["status", "-w", f"ssl_mode={ssl_mode}"]
    assert "denied" in dray(*command, mysql.url(account=f"{mysql.name}:no"), status=1).stderr
    dray(*command, mysql.url(account=f"{mysql.name}:pw"))


@pytest.mark.mysql_only
def test_an_account_that_is_the_system_s(dray, mysql):
    mysql.sql("install plugin auth_socket soname 'auth_socket.so'")
    mysql.sql(f"create user {mysql.name} identified with auth_socket as %s", getpass.getuser())
    mysql.sql(f"grant all on {mysql.name}.* to {mysql.name}")
    url = f"mysql://{mysql.name}@localhost/{mysql.name}/t?socket={mysql.server.socket}"
    dray("copy", write_csv("id,v", ROWS), url)
    assert mysql.rows() == ROWS


def ask_for_password(dray, plugin, prompts, *options):
    """A mock server without TLS asks for a plug-in. Returns dray's result, and all that it sent."""
    received = []

    def serve(listener):
        def exchange(number, payload):
            client.sendall(len(payload).to_bytes(3, "little") + bytes([number]) + payload)
            received.append(client.recv(4096))
            return received[-1]

        with listener.accept()[0] as client:
            greeting = b"\x0a8.4.0\0" + bytes(4) + b"12345678\0\x8f\xa2\x2d\x02\0\x08\0\x15"
            packets = [greeting + bytes(10) + b"123456789012\0mysql_native_password\0"]
            packets += [b"\xfe" + plugin + b"\0" + prompts[0], *prompts[1:]]
            packets += [b"\xff\x15\x04#28000Access denied"]
            all(exchange(2 * n, packet) for n, packet in enumerate(packets))

    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = threading.Thread(target=serve, args=[listener], daemon=True)
        server.start()
        url = f"mysql://u:s3cr3t@127.0.0.1:{listener.getsockname()[1]}/db/t"
        result = dray("status", url, *options, stdin=b"a row\n", status=1)
        server.join()
    return result, b"".join(received)


@pytest.mark.parametrize(
    ("plugin", "prompts"),
    [(b"mysql_clear_password", [b""]), (b"dialog", [b"\x04Password:", b"\x02Code:"])],
)
def test_the_password_itself_is_sent_only_if_that_is_allowed(dray, plugin, prompts):
    result, sent = ask_for_password(dray, plugin, prompts)
    assert b"s3cr3t" not in sent and "cleartext_password" in result.stderr

    Path(dray.home / ".my.cnf").write_text("[client]\nenable-cleartext-plugin\n")
    result, sent = ask_for_password(dray, plugin, prompts)
    assert b"s3cr3t" not in sent and "SSL is required" in result.stderr

    result, sent = ask_for_password(dray, plugin, prompts, "-w", "ssl_mode=DISABLED")
    assert b"s3cr3t" in sent and b"a row" not in sent and "Code" not in result.text
