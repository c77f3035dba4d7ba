"""What the user has built on denest's tables in PostgreSQL survives every load."""

import pytest
from postgres_destination import PASSWORD, PostgresDestination, orders

FRACTION = [{"id": 0, "status": "new", "total": 0.5}]
TOTAL_TYPE = "SELECT pg_typeof(total)::text FROM t LIMIT 1"

ROLES = """
CREATE ROLE analyst; CREATE ROLE viewer; CREATE ROLE stranger; GRANT analyst TO loader;
CREATE SCHEMA "My Reports" AUTHORIZATION analyst; GRANT USAGE ON SCHEMA "My Reports" TO PUBLIC;
"""

VIEWS = """
GRANT SELECT ON t TO analyst;
CREATE VIEW "My Reports"."big; one" ("the id", total) WITH (security_barrier) AS
    SELECT id, total FROM t WHERE id >= 1 AND status <> 'it''s; \\' WITH LOCAL CHECK OPTION;
CREATE VIEW "My Reports".later AS SELECT 1 AS n;
CREATE MATERIALIZED VIEW "My Reports".sums WITH (fillfactor = 70) AS
    SELECT count(*) AS n, sum(total) AS total FROM "My Reports"."big; one";
CREATE MATERIALIZED VIEW "My Reports".unfilled AS SELECT total FROM t WITH NO DATA;
CREATE OR REPLACE VIEW "My Reports".later AS SELECT n::int FROM "My Reports".sums, t WHERE t.total IS NOT NULL;
SET search_path = "My Reports", public;
CREATE UNIQUE INDEX by_n ON sums (n);
ALTER TABLE sums CLUSTER ON by_n, ALTER n SET STATISTICS 7, ALTER n SET (n_distinct = 3);
CREATE STATISTICS together ON n, total FROM sums;
ALTER VIEW "big; one" ALTER total SET DEFAULT 7;
CREATE FUNCTION nothing() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
CREATE TRIGGER no_insert INSTEAD OF INSERT ON later FOR EACH ROW EXECUTE FUNCTION nothing();
CREATE RULE no_delete AS ON DELETE TO "big; one" DO INSTEAD SELECT n FROM later;
COMMENT ON VIEW later IS 'it''s \\ later'; COMMENT ON COLUMN "big; one"."the id" IS 'id';
COMMENT ON MATERIALIZED VIEW sums IS 'sums'; COMMENT ON INDEX by_n IS 'index';
COMMENT ON TRIGGER no_insert ON later IS 'trigger'; COMMENT ON RULE no_delete ON "big; one" IS 'rule';
ALTER VIEW later OWNER TO analyst; GRANT SELECT ON sums TO analyst WITH GRANT OPTION;
GRANT SELECT ON later TO PUBLIC; GRANT SELECT ("the id"), UPDATE (total) ON "big; one" TO viewer;
REVOKE DELETE ON "big; one" FROM loader;
SET ROLE analyst; GRANT SELECT ON sums TO viewer; SET ROLE loader;
ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO stranger;
"""


def test_views_are_made_again_as_they_were(pg: PostgresDestination) -> None:
    pg.load(orders(3))
    pg.server.execute(ROLES)
    pg.as_loader(VIEWS)
    before = pg.server.dump("--schema-only", "--schema", '"My Reports"')
    pg.load(FRACTION)
    assert pg.server.column(TOTAL_TYPE) != ["bigint"]
    assert pg.server.dump("--schema-only", "--schema", '"My Reports"') == before
    assert pg.server.rows('SELECT * FROM "My Reports".sums') == [{"n": 2, "total": 3}]
    assert pg.server.column("SELECT matviewname FROM pg_matviews WHERE NOT ispopulated") == ["unfilled"]
    pg.denest("verify", pg.url())


def test_views_of_others_are_named_only_when_in_the_way(pg: PostgresDestination) -> None:
    pg.load(orders(3))
    pg.server.execute("CREATE VIEW states AS SELECT status FROM t; CREATE VIEW theirs AS SELECT total FROM t")
    pg.as_loader("CREATE VIEW mine AS SELECT total FROM t")
    pg.server.execute("CREATE VIEW above AS SELECT * FROM mine")
    before = pg.server.dump()
    printed = pg.load(FRACTION, status=1)
    assert "public.theirs (of postgres), public.above (of postgres)" in printed and "states" not in printed
    assert pg.server.dump() == before
    pg.server.execute("DROP VIEW theirs, above")
    pg.load(FRACTION)
    assert pg.server.column("SELECT min(total)::text FROM mine") == ["0.5"]


@pytest.mark.parametrize(
    "script, cause",
    [
        ("CREATE VIEW v AS SELECT total << 1 AS twice FROM t", "operator does not exist"),
        (
            "CREATE VIEW v AS SELECT total FROM t; CREATE FUNCTION f() RETURNS SETOF v LANGUAGE sql AS 'TABLE v'",
            "f() depends on",
        ),
    ],
)
def test_a_view_that_cannot_be_made_again_stops_the_load(pg: PostgresDestination, script: str, cause: str) -> None:
    pg.load(orders(3))
    pg.as_loader(script)
    before = pg.server.dump()
    printed = pg.load(FRACTION, status=1)
    assert "public.v" in printed and cause in printed
    assert pg.server.dump() == before


USER_OBJECTS = """
SELECT indexdef FROM pg_indexes WHERE indexname LIKE 'mine%'
UNION ALL SELECT relacl::text FROM pg_class WHERE relname IN ('t', 'items', 'mine')
UNION ALL SELECT obj_description('t'::regclass)
UNION ALL SELECT concat(col_description(attrelid, attnum), attacl) FROM pg_attribute
    WHERE attrelid = 't'::regclass AND attname = 'total'
UNION ALL SELECT concat(id, note) FROM mine WHERE note IS NOT NULL
ORDER BY 1
"""


@pytest.mark.parametrize("flags", [[], ["--ids=integer"]])
def test_indexes_grants_comments_and_columns_stay(pg: PostgresDestination, flags: list[str]) -> None:
    pg.load(orders(300), "--history", *flags)
    pg.server.execute("CREATE ROLE viewer")
    pg.as_loader("""
        ALTER TABLE t ADD note text; UPDATE t SET note = 'call back' WHERE id = 1;
        CREATE INDEX mine_total ON t (total); CREATE INDEX mine_sku ON items (lower(sku));
        CREATE VIEW mine AS SELECT id, total, note FROM t;
        GRANT SELECT ON items, mine TO viewer; GRANT SELECT (total) ON t TO viewer;
        COMMENT ON TABLE t IS 'orders'; COMMENT ON COLUMN t.total IS 'in euros'
    """)
    before = pg.server.column(USER_OBJECTS)
    assert "1call back" in before
    for step in [
        lambda: pg.load(orders(300, "paid")),
        lambda: pg.load(FRACTION),
        lambda: pg.load([order | {"more": {"a": 1}} for order in orders(300)], "--sync"),
        lambda: pg.denest("restore", pg.url(), "--as-of=2"),
        lambda: pg.denest("rebuild", pg.url(), "t", "--carry=status", *flags),
        lambda: pg.load(orders(300, "void"), "--replace"),
    ]:
        step()
        assert pg.server.column(USER_OBJECTS) == before
        pg.denest("verify", pg.url())


@pytest.mark.parametrize(
    "script, name",
    [
        ("ALTER TABLE t ADD twice numeric GENERATED ALWAYS AS (total * 2) STORED", "twice"),
        ("CREATE POLICY positive ON t USING (total > 0)", "positive"),
    ],
)
def test_what_else_blocks_a_new_type_is_named(pg: PostgresDestination, script: str, name: str) -> None:
    pg.load(orders(3))
    pg.as_loader(script)
    pg.load(orders(4, "paid"))
    before = pg.server.dump()
    assert name in pg.load(FRACTION, status=1)
    assert pg.server.dump() == before


@pytest.mark.parametrize("flags", [[], ["--ids=integer"]])
def test_an_edit_does_not_cascade_into_the_users_table(pg: PostgresDestination, flags: list[str]) -> None:
    pg.load(orders(3), *flags)
    pg.as_loader("""
        CREATE TABLE notes AS SELECT __id__ FROM t;
        ALTER TABLE notes ADD FOREIGN KEY (__id__) REFERENCES t ON DELETE CASCADE
    """)
    pg.load(orders(3, "paid"))
    pg.load(orders(4, "void"), "--replace")
    pg.denest("rebuild", pg.url(), "t", "--carry=status")
    assert pg.server.column("SELECT count(*) FROM notes JOIN t USING (__id__)") == [3]


@pytest.mark.parametrize("table", ["t", "items"])
@pytest.mark.parametrize("was_ours", [False, True])
def test_a_table_of_the_users_is_never_written(pg: PostgresDestination, table: str, was_ours: bool) -> None:
    if was_ours:
        pg.load(orders(2))
        pg.as_loader(f"DROP TABLE {table} CASCADE")
    pg.as_loader(f"CREATE TABLE {table} (sku text); INSERT INTO {table} VALUES ('mine')")
    pg.load(orders(3))
    pg.load(orders(4, "paid"), "--table=t", "--replace")
    assert pg.server.rows(f"TABLE {table}") == [{"sku": "mine"}]
    assert pg.export() == orders(4, "paid")


def test_loads_go_on_after_a_dump_is_restored_and_the_schema_renamed(pg: PostgresDestination) -> None:
    pg.server.execute("CREATE SCHEMA night AUTHORIZATION loader")
    pg.load(orders(3), "--db-schema=night", "--history")
    dump = pg.server.dump("--schema=night")
    pg.server.execute(f"DROP SCHEMA night CASCADE;\n{dump}\nALTER SCHEMA night RENAME TO day")
    assert "1 added, 3 updated" in pg.load(orders(4, "paid"), "--db-schema=day")
    assert pg.server.column("SELECT count(*) FROM day.t") == [4]
    assert pg.export("--db-schema=day", "--as-of=1") == orders(3)


def test_a_trigger_of_the_users_finds_what_is_on_the_search_path(pg: PostgresDestination) -> None:
    pg.server.execute("CREATE SCHEMA night AUTHORIZATION loader")
    pg.load(orders(1), "--db-schema=night")
    pg.as_loader("""
        CREATE TABLE audit (id bigint);
        CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql AS
            'BEGIN INSERT INTO audit VALUES (NEW.id); RETURN NULL; END';
        CREATE TRIGGER audit AFTER INSERT ON night.t FOR EACH ROW EXECUTE FUNCTION audit()
    """)
    pg.load(orders(2), "--db-schema=night")
    assert pg.server.column("TABLE audit") == [1]


@pytest.mark.parametrize("move", ["RENAME TO orders", "SET SCHEMA old"])
def test_a_renamed_table_is_not_taken_for_a_dropped_one(pg: PostgresDestination, move: str) -> None:
    pg.load(orders(3))
    pg.server.execute(f"CREATE SCHEMA old AUTHORIZATION loader; ALTER TABLE t {move}")
    pg.as_loader(pg.load(orders(1), status=1).split("rename it back: ")[1].splitlines()[0])
    pg.load(orders(4))
    assert pg.export() == orders(4)


def test_a_rebuild_keeps_identities_and_renames_in_place(pg: PostgresDestination) -> None:
    documents = [{"id": n, "unitPrice": n, "lineItems": [{"partNo": n}]} for n in range(2)]
    pg.load(documents)
    pg.as_loader("""
        ALTER TABLE t ADD invoice int GENERATED ALWAYS AS IDENTITY; CREATE INDEX mine ON t ("unitPrice");
        COMMENT ON COLUMN "lineItems"."partNo" IS 'part'; GRANT SELECT ON "lineItems" TO PUBLIC;
        CREATE VIEW v AS SELECT sum("partNo") FROM "lineItems"
    """)
    invoices = pg.server.rows("SELECT id, invoice FROM t ORDER BY id")
    pg.denest("rebuild", pg.url(), "t", "--case", "snake")
    assert pg.server.rows("SELECT id, invoice FROM t ORDER BY id") == invoices
    kept = """
        SELECT attidentity::text FROM pg_attribute WHERE attname = 'invoice'
        UNION ALL SELECT pg_get_indexdef('mine'::regclass, 1, true) UNION ALL SELECT sum::text FROM v
        UNION ALL SELECT description FROM pg_description WHERE objoid = 'line_items'::regclass
        UNION ALL SELECT has_table_privilege('public', 'line_items', 'SELECT')::text
    """
    assert sorted(pg.server.column(kept)) == ["1", "a", "part", "true", "unit_price"]
    assert pg.export() == documents


def test_a_view_that_would_sort_numbers_as_text_stops_the_load(pg: PostgresDestination) -> None:
    pg.load(orders(11))
    pg.as_loader("CREATE VIEW plain AS SELECT total FROM t; CREATE VIEW most AS SELECT max(total) FROM plain")
    printed = pg.load([{"id": 0, "total": "5"}], status=1)
    assert "public.most" in printed and "public.plain" not in printed
    pg.as_loader("DROP VIEW most")
    pg.load([{"id": 0, "total": "5"}])
    assert pg.server.column("SELECT count(*) FROM plain WHERE total = '5'") == [2]


def test_a_policy_in_the_way_of_a_wider_type_is_named(pg: PostgresDestination) -> None:
    pg.load(orders(1))
    pg.as_loader("CREATE POLICY positive ON t USING (total > 0)")
    printed = pg.load(FRACTION, status=1)
    assert "policy positive" in printed and "needs a wider type" in printed


def test_a_member_makes_tables_for_the_owning_role(pg: PostgresDestination) -> None:
    pg.load(orders(1))
    role = f"CREATE ROLE night LOGIN PASSWORD '{PASSWORD}' IN ROLE loader"
    pg.server.execute(f"SET password_encryption = 'scram-sha-256'; {role}")
    tagged = [{"id": 0, "tags": ["a"]}]
    pg.load(tagged, url=pg.url(user=f"night:{PASSWORD}"))
    assert pg.export() == tagged


@pytest.mark.parametrize("flags", [[], ["--ids=integer", "--history"]])
def test_a_column_of_times_keeps_its_type_beside_other_values(pg: PostgresDestination, flags: list[str]) -> None:
    def documents(*values: object) -> list[dict[str, object]]:
        return [{"id": n, "at": value, "stops": [{"at": value}]} for n, value in enumerate(values)]

    noon = "2026-03-01T12:00:00Z"
    pg.load(documents(noon), *flags)
    pg.as_loader("CREATE VIEW days AS SELECT date_trunc('day', at) AS day, count(*) FROM t GROUP BY 1")
    mixed = documents(noon, "2026-03-01T13:00:00.123456789+01:00", "n/a", 7, "", None, "2026-03-01", "a\0")
    printed = pg.load(mixed)
    assert "t.at__text" in printed and "stops.at__text" in printed and "timestamptz" not in printed
    assert pg.server.column("SELECT count FROM days WHERE day IS NOT NULL") == [2]
    assert pg.server.column("SELECT at__text FROM t WHERE id IN (1, 2, 3) ORDER BY id") == [None, "n/a", "7"]
    assert "at__text" in pg.denest("schema", pg.url()).stdout
    for night in [mixed, documents("late", True, noon, noon, noon, noon, noon, noon)]:
        night[0]["at__text"] = "a field"
        pg.load(night)
        assert pg.export() == night
        pg.denest("verify", pg.url())
    pg.as_loader("DROP VIEW days")
    pg.denest("rebuild", pg.url(), "t", "--exclude=stops.at", "--allow-removal")
    assert [own["at"] for own in pg.export()] == [own["at"] for own in night]
    assert pg.server.rows("SELECT * FROM stops")[0].keys().isdisjoint({"at", "at__text"})


def test_a_restore_and_a_pinned_schema_have_the_same_sibling(pg: PostgresDestination) -> None:
    documents = [{"id": 0, "at": "2026-03-01"}, {"id": 1, "at": "n/a"}, {"id": 2, "later": 1}]
    for count in [1, 2, 3]:
        pg.load(documents[:count], "--history")
    pg.denest("restore", pg.url(), "--as-of=2")
    (pg.denest.folder / "pins.toml").write_text(pg.denest("schema", pg.url(), "--format=rules").stdout)
    pg.server.execute("CREATE SCHEMA pinned AUTHORIZATION loader")
    pg.load(documents[:2], "--rules=pins.toml", "--db-schema=pinned")
    for schema in ["public", "pinned"]:
        rows = pg.server.rows(f"SELECT at + 1 AS next, at__text FROM {schema}.t ORDER BY id")
        assert rows == [{"next": "2026-03-02", "at__text": None}, {"next": None, "at__text": "n/a"}]
        assert pg.export(f"--db-schema={schema}") == documents[:2]
