"""Shorthands for the tests of verify."""

KINDS = ["missing", "changed", "extra", "repeated", "rejected", "unreadable"]


def verify(dray, *arguments, **run):
    """The one target's part of the JSON, whose verdict must agree with the exit status."""
    result = dray("verify", *arguments, "--json", status=None, **run)
    assert result.status in (0, 3), result.stderr
    [target] = result.json["targets"]
    assert result.json["equal"] is target["equal"] is (result.status == 0)
    return target


def counts(target):
    return {kind: target[f"rows_{kind}"] for kind in KINDS if target[f"rows_{kind}"]}


def differences(dray, *arguments, **run):
    """The counts by kind; none if the target is equal."""
    target = verify(dray, *arguments, **run)
    return {} if target["equal"] else counts(target)


def copied(dray, *arguments):
    """Copies, and verifies with the same words."""
    dray("copy", *arguments)
    target = verify(dray, *arguments)
    assert target["equal"], target
    return target
