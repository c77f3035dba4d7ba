"""`denest diff`, of two files and of two loads."""

from inputs import Source
from measure import Bench, Goal, check

FIRST = "first load"


def changed_documents(bench: Bench) -> int:
    with bench.stdout.open("rb") as lines:
        return sum(line.startswith(b"changed ") for line in lines)


def diff(bench: Bench, source: Source) -> None:
    flags = ["--history", "--source", "dump"]
    bench.load(None, source, *flags)
    for name, variant, changed in [("1%", "some-edited", source.edits), ("every document", "all-edited", None)]:
        row = bench.run(
            f"diff of two files, {name} edited",
            [bench.denest, "diff", source.path, source.variant(variant)],
            Goal(FIRST, at_most=2),
        )
        row.allowed_bytes = bench.allowed_memory(source)
        check(f"diff, {name} edited", changed_documents(bench), changed)
    bench.load(None, source, *flags, path=source.variant("some-edited"))
    bench.run("diff of two loads, 1% edited", [bench.denest, "diff", bench.database], Goal(FIRST))
    check("diff of two loads", changed_documents(bench), source.edits)
