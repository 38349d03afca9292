"""URLs as they are copied from Java jobs."""

from pathlib import Path
from urllib.parse import quote_plus

import pytest
from support.accounts import PASSWORD
from support.loads import write_csv, written

ROWS = [(1, "a"), (2, "b")]
TUNING = (
    "useUnicode=true&characterEncoding=UTF-8&autoReconnect=true&rewriteBatchedStatements=true"
    "&serverTimezone=UTC&allowPublicKeyRetrieval=true&tinyInt1isBit=false&socketTimeout=1"
)


def jdbc(mysql, properties="", *, driver="mysql", database=None, account=None):
    server = mysql.server
    account = account or f"user={server.user}&password={server.password}"
    database = mysql.name if database is None else database
    return f"jdbc:{driver}://{server.host}:{server.port}/{database}?{account}&{properties}"


@pytest.mark.parametrize("form", ["properties", "from XML", "before the host", "mariadb"])
def test_both_directions(dray, mysql, user, form):
    user()
    account = f"user={mysql.name}&password={quote_plus(PASSWORD)}"
    url = {
        "properties": jdbc(mysql, TUNING, account=account),
        "from XML": jdbc(mysql, TUNING, account=account).replace("&", "&amp;"),
        "before the host": "jdbc:" + mysql.url().removesuffix("/t"),
        "mariadb": jdbc(mysql, driver="mariadb", account=f"user={mysql.name}&password={PASSWORD}"),
    }[form]
    result = dray("copy", write_csv("id,v", ROWS), url, "-w", "table=t", "--verbose", "--json")
    assert mysql.rows() == ROWS
    shown = result.text + result.stderr + repr(mysql.rows("_dray_runs"))
    assert "s3cr3t" not in shown and mysql.server.password not in shown and "JDBC" not in shown
    assert dray("copy", url, "-", "-r", "table=t").text == "id,v\n1,a\n2,b\n"


@pytest.mark.parametrize(
    ("database", "table", "made"),
    [(None, "`order`", "order"), (None, "{db}.t", "t"), ("", "`{db}`.`a.b`", "a.b")],
)
def test_the_table_is_named_as_in_sql(dray, mysql, database, table, made):
    url = jdbc(mysql, database=database)
    dray("copy", write_csv("id,v", ROWS), url, *written(table=table.format(db=mysql.name)))
    assert mysql.tables() == [made]


def test_a_query_needs_no_table(dray, mysql):
    for url in (jdbc(mysql), mysql.url().removesuffix("/t"), mysql.url("")):
        assert dray("copy", url, "-", "-r", "query=select 7 as n").text == "n\n7\n"


def test_shards_in_the_url_and_the_table(dray, mysql):
    for side in "ab":
        mysql.sql(f"create database {mysql.name}{side}")
    url = jdbc(mysql, database=mysql.name + "{a,b}")
    source = write_csv("id,v", [(n, "x") for n in range(4)])
    dray("copy", source, url, *written(table="t{0..1}", shard_by="id"))
    tables = [f"{mysql.name}{side}.t{n}" for side in "ab" for n in range(2)]
    assert [mysql.sql(f"select id from {name}") for name in tables] == [[(n,)] for n in range(4)]
    assert len(dray("copy", url, "-", "-r", "table=t{0..1}").text.splitlines()) == 5


def test_properties_that_change_values_in_java_are_explained(dray, mysql):
    names = {
        "serverTimezone": "GMT%2B8",
        "zeroDateTimeBehavior": "convertToNull",
        "tinyInt1isBit": "true",
        "characterEncoding": "latin1",
    }
    url = jdbc(mysql, "&".join(f"{name}={value}" for name, value in names.items()))
    mysql.sql("create table t (at timestamp null, day date, flag tinyint(1), v text)")
    text = "at,day,flag,v\n2024-03-01 08:00:00,0000-00-00,7,汉\n"
    Path("in.csv").write_text(text)
    wrote = dray("copy", "in.csv", url, "-w", "table=t")
    assert mysql.sql("select concat_ws(',', at, day, flag, v) from t") == [(text.split("\n")[1],)]
    read = dray("copy", url, "-", "-r", "table=t")
    assert "08:00:00" in read.text and read.text.endswith(",0000-00-00,7,汉\n")
    for name in names:
        assert wrote.stderr.count(name) == read.stderr.count(name) == 1


def test_tls_properties(dray, mysql, user):
    user(clause="require ssl", password="pw")
    authority = mysql.server.data / "ca.pem"
    for driver, properties, options, words in [
        ("mysql", "", {}, ""),
        ("mysql", "useSSL=true&requireSSL=true", {}, ""),
        ("mysql", "useSSL=false", {}, "Access denied"),
        ("mysql", "sslMode=REQUIRED&useSSL=false", {}, ""),
        ("mysql", "sslMode=DISABLED&requireSSL=true", {}, "Access denied"),
        ("mysql", "useSSL=false", {"ssl_mode": "REQUIRED"}, ""),
        ("mysql", "useSSL=true&verifyServerCertificate=true", {}, "certificate"),
        ("mysql", "verifyServerCertificate=true", {"ssl_ca": authority}, ""),
        ("mysql", "sslMode=VERIFY_IDENTITY", {"ssl_ca": authority}, "another host"),
        ("mariadb", "sslMode=trust", {}, ""),
        ("mariadb", f"sslMode=verify-ca&serverSslCert={authority}", {}, ""),
        ("mariadb", f"useSsl=true&serverSslCert={authority}", {}, "another host"),
        ("mariadb", "useSsl=true&trustServerCertificate=true", {}, ""),
    ]:
        url = jdbc(mysql, properties, driver=driver, account=f"user={mysql.name}&password=pw")
        result = dray("status", url, *written(table="t", **options), status=1 if words else 0)
        assert words in result.stderr, properties


@pytest.mark.parametrize(
    ("rest", "table", "words"),
    [
        ("/d?password=s3cr3t", None, "table=NAME"),
        ("?password=s3cr3t", "t", "no database"),
        ("/d/t?password=s3cr3t", "t", "names a table too"),
        ("/d?password=s3cr3t", "(select 1) x", "option query"),
        (",127.0.0.1:2/d?password=s3cr3t", "t", "lists hosts"),
        ("/d;user=u;password=s3cr3t", "t", "before its ?"),
        ("/d?sslMod=VERIFY_CA&password=s3cr3t", "t", "'sslMod' is unknown"),
        ("/d?password=a&s3cr3t=b", "t", "number 2 is unknown"),
        ("/d?password=s3cr3t&sslMode=yes", "t", "sslMode has an unknown value"),
        ("/d?useSSL=false;password=s3cr3t", "t", "separate properties with &"),
        ("/d?password=s3cr3t&sessionVariables=sql_log_bin=0", "t", "sessionVariables cannot"),
        ("/d?trustCertificateKeyStorePassword=s3cr3t", "t", "ssl_ca"),
        ("/d?password2=s3cr3t", "t", "one password"),
        ("/d?password=s3cr3t&socksProxyHost=proxy", "t", "socksProxyHost cannot"),
        ("/d?password=s3cr3t&maxRows=5", "t", "--limit"),
    ],
)
def test_refusals_show_no_password(dray, mysql, rest, table, words):
    url = f"jdbc:mysql://{mysql.server.host}:{mysql.server.port}{rest}"
    options = written(table=table) if table else []
    result = dray("copy", write_csv("id,v", ROWS), url, *options, "--verbose", "--json", status=2)
    assert words in result.stderr and "s3cr3t" not in result.text + result.stderr


def test_the_process_listing_shows_no_password(dray, mysql):
    with dray.start("copy", "-", jdbc(mysql, TUNING), "-w", "table=t", "--verbose") as process:
        process.stderr.readline()
        shown = Path(f"/proc/{process.pid}/cmdline").read_text()
        process.communicate(b"id\n1\n")
    assert "jdbc:mysql" in shown and mysql.server.password not in shown
