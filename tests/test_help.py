"""Help, the reference page and shell completion."""

import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent


def test_the_reference_page_is_current(dray):
    page = (ROOT / "docs/options.md").read_text()
    assert page == dray("help", "--markdown").text, "run `make docs`"


def test_every_name_in_the_overview_has_help(dray):
    overview = dray("help").text
    assert dray("--help").text == dray("-h").text == overview
    names = re.findall(r"^  (\w+)", overview, re.MULTILINE)
    assert {"copy", "run", "show", "status", "clean", "job", "mysql", "csv"} <= set(names)
    assert "task" not in names
    for name in names:
        assert dray("help", name).text.strip()


def test_help_gives_types_choices_and_defaults(dray):
    assert "mode=create|append|upsert|overwrite" in dray("help", "mysql").text
    assert re.search(r"--lock-timeout TIME\s.*?Default:\s+`60s`", dray("help", "job").text, re.S)
    assert "delimiter=" in dray("help", "CSV").text
    assert dray("copy", "a.csv", "--help").text == dray("help", "copy").text
    assert "did you mean 'mysql'?" in dray("help", "myslq", status=2).stderr


def complete_in_bash(dray, line):
    script = """
        source <(dray completion bash)
        COMP_LINE=$1 COMP_POINT=${#1} COMP_WORDBREAKS=' =:'
        _dray 2> /dev/null
        echo "${COMPREPLY[@]}"
    """
    env = dray.env | {"PATH": f"{dray.program.parent}:{dray.env['PATH']}"}
    return subprocess.check_output(["bash", "-c", script, "-", line], env=env, text=True).split()


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("dray c", ["clean", "completion", "copy"]),
        ("dray t", []),
        ("dray help pa", ["parquet"]),
        ("dray completion ", ["bash", "fish", "zsh"]),
        ("dray copy a b --gr", ["--group-by"]),
        ("dray status a --gr", []),
        ("dray copy a b --mode ", ["append", "create", "overwrite", "upsert"]),
        ("dray copy a b --mode=o", ["overwrite"]),
        ("dray copy a b -r deli", ["delimiter="]),
        ("dray copy a b -r line_e", []),
        ("dray copy a b -w line_end=crl", ["crlf"]),
        ("dray copy a b -w format=j", ["jsonl"]),
        ("dray copy a b --write compression=z", ["zstd"]),
        ("dray copy a b -w prim", []),
        ("dray copy --threads 2 a 'mysql://u:p@h/d/t' -w prim", ["primary_key="]),
        (r"""dray copy --where "a > 'b c'" my\ file mysql://h/d/t -w prim""", ["primary_key="]),
        ("dray run job.yaml -w prim", ["primary_key="]),
        ("dray copy a nosuch://b -w ", []),
        ("dray copy ", []),
    ],
)
def test_bash_completion(dray, line, expected):
    assert complete_in_bash(dray, line) == expected


def test_completion_knows_three_shells(dray):
    assert dray("completion", "zsh").text.startswith("#compdef dray\n")
    assert "complete -c dray" in dray("completion", "fish").text
    assert "bash, zsh, fish" in dray("completion", "powershell", status=2).stderr
