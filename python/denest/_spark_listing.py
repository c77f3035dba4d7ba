"""The files that a path or glob stands for on a cluster."""

import glob
import os
import re
from typing import Any
from urllib.parse import unquote

from pyspark.errors import AnalysisException
from pyspark.sql import SparkSession

from denest._errors import UsageError

_SCHEME_AND_HOST = re.compile(r"^\w[\w+.-]*:(//[^/]*)?")


def local_path(address: str) -> str:
    """Any other address stays as it is."""
    return re.sub("^file:/+", "/", address)


def matches(spark: SparkSession, pattern: str) -> dict[str, list[str]]:
    """Each file or folder that matches, with the file itself or all those in the folder."""
    try:
        context = spark.sparkContext
    except (AttributeError, NotImplementedError):
        return _through_connect(spark, pattern)
    return _through_hadoop(context, pattern)


def _through_hadoop(context: Any, pattern: str) -> dict[str, list[str]]:
    """Unlike Spark's own list, this has names such as `_a.json`."""
    path = context._jvm.org.apache.hadoop.fs.Path(pattern)
    system = path.getFileSystem(context._jsc.hadoopConfiguration())
    found: dict[str, list[str]] = {}
    for match in system.globStatus(path) or []:
        top = match.getPath().toString()
        if match.isFile():
            found[top] = [top]
            continue
        inside = system.listFiles(match.getPath(), True)
        while inside.hasNext():
            found.setdefault(top, []).append(inside.next().getPath().toString())
    return found


def _through_connect(spark: SparkSession, pattern: str) -> dict[str, list[str]]:
    path = _SCHEME_AND_HOST.sub("", pattern)
    if path and not path.startswith("/"):
        raise UsageError(f"{pattern} is relative, and a Spark Connect server has its own folder; give the whole path")
    try:
        listed = spark.read.format("binaryFile").option("recursiveFileLookup", True).load(pattern).inputFiles()
    except AnalysisException as error:
        if "PATH_NOT_FOUND" not in str(error):
            raise
        listed = []
    files = {re.sub("^file:/+", "file:/", unquote(file)) for file in listed}
    if all(file.startswith("file:") for file in files):
        files |= _mounted(local_path(pattern))
    # A match has as many parts as the pattern.
    depth = os.path.normpath(path or "/").rstrip("/").count("/")
    found: dict[str, list[str]] = {}
    for file in files:
        own_path = _SCHEME_AND_HOST.sub("", file)
        top = file.removesuffix(own_path) + "/".join(own_path.split("/")[: depth + 1])
        found.setdefault(top, []).append(file)
    return found


def _mounted(pattern: str) -> set[str]:
    """What this machine sees there, since Spark's list omits names such as `_a.json`."""
    paths = glob.glob(pattern) + glob.glob(f"{pattern}/**", recursive=True)
    return {f"file:{os.path.normpath(path)}" for path in paths if os.path.isfile(path)}
