"""Addresses, and what a real object store does now and then."""

import os
import signal
import subprocess
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from urllib.parse import parse_qs, urlsplit

import pytest
from runner import Denest
from s3_proxy import Answer, Handler, s3_proxy
from test_delta import exported, load, orders

Intercept = Callable[[Handler], None]
Forward = Callable[[], Answer]


@pytest.fixture
def intercept(s3_lake: str, monkeypatch: pytest.MonkeyPatch) -> Iterator[Intercept]:
    """Sends all later requests through a handler."""
    with ExitStack() as stack:

        def start(handler: Handler) -> None:
            proxy = s3_proxy(os.environ["AWS_ENDPOINT_URL"], handler)
            monkeypatch.setenv("AWS_ENDPOINT_URL", stack.enter_context(proxy))

        yield start


def test_names_with_the_marks_of_a_url_are_lakes_of_their_own(denest: Denest, s3_lake: str) -> None:
    names = ["q", "q#1", "q#2", "q?1", "q?2", "q 1", "q+1", "100%", "é&=;"]
    for number, name in enumerate(names):
        load(denest, f"{s3_lake}/{name}", orders([number]), "--key", "id")
        load(denest, f"{s3_lake}/{name}", orders([number], price=3))
    for number, name in enumerate(names):
        assert exported(denest, f"{s3_lake}/{name}") == orders([number], price=3)


@pytest.mark.parametrize("name", ["q%231", "a/../q", "q\\1", "q\t1"])
def test_an_address_that_could_mean_another_is_refused(denest: Denest, s3_lake: str, name: str) -> None:
    denest("load", f"{s3_lake}/{name}", "-", "--to", "delta", stdin="{}", status=2)


def test_a_folder_marker_is_no_foreign_file(denest: Denest, s3_lake: str, intercept: Intercept) -> None:
    def list_markers(method: str, path: str, forward: Forward) -> Answer:
        status, headers, body = forward()
        query = parse_qs(urlsplit(path).query)
        if "delimiter" in query:
            key = f"<Key>{query['prefix'][0]}</Key>"
            marker = f"<Contents>{key}<Size>0</Size><LastModified>2024-01-01T00:00:00Z</LastModified></Contents>"
            before = b"<Contents>" if b"<Contents>" in body else b"</ListBucketResult>"
            body = body.replace(before, marker.encode() + before, 1)
        return status, headers, body

    intercept(list_markers)
    load(denest, s3_lake, orders([1]))
    load(denest, s3_lake, orders([1, 2]))
    assert exported(denest, s3_lake) == orders([1, 2])


def test_a_write_is_tried_again_after_a_conflict(denest: Denest, s3_lake: str, intercept: Intercept) -> None:
    attempts: Counter[str] = Counter()

    def conflict_twice(method: str, path: str, forward: Forward) -> Answer:
        attempts[path] += method == "PUT"
        if method == "PUT" and attempts[path] <= 2:
            return 409, {}, b"<Error><Code>ConditionalRequestConflict</Code></Error>"
        return forward()

    intercept(conflict_twice)
    load(denest, s3_lake, orders([1]))
    assert exported(denest, s3_lake) == orders([1])


def test_an_upload_may_outlast_the_librarys_half_minute(denest: Denest, s3_lake: str, intercept: Intercept) -> None:
    uploads = []

    def delay(method: str, path: str, forward: Forward) -> Answer:
        if method == "PUT" and "/items/part-" in path:
            uploads.append(path)
            time.sleep(32 if len(uploads) == 1 else 0)
        return forward()

    intercept(delay)
    load(denest, s3_lake, orders([1]))
    assert len(uploads) == 1


def test_ctrl_c_after_a_commit_finishes_with_a_warning(denest: Denest, s3_lake: str, intercept: Intercept) -> None:
    def interrupt(method: str, path: str, forward: Forward) -> Answer:
        if method == "PUT" and "/orders/_delta_log/" in path:
            process.send_signal(signal.SIGINT)
        return forward()

    intercept(interrupt)
    process = subprocess.Popen(
        [denest.binary, "load", s3_lake, "-", "--table", "orders", "--to", "delta", "--quiet"],
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        # A test run in the background would hand on that it ignores the signal.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    _, warning = process.communicate('{"id": 1}')
    assert process.returncode == 0 and "too late" in warning
    assert exported(denest, s3_lake) == [{"id": 1}]
