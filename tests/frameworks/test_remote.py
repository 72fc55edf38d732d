"""Runs on_servers.py where there is no network but loopback."""

from test_ray import in_namespace

from support import assert_ran


def test_on_an_http_server_and_an_s3_server():
    result = in_namespace(
        "-m", "pytest", "-q", "--show-capture=no", "tests/frameworks/on_servers.py"
    )
    assert result.returncode == 0, result.stdout + result.stderr
    assert_ran(result.stdout, may_skip="nothing may be skipped")
