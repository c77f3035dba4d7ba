-- Format 4.

-- The date or time that a load's data is of, where that is not `at`. ISO 8601, UTC.
ALTER TABLE main._denest_loads ADD COLUMN as_of TEXT;

-- JSON array of the names of the roots that it went into. Where it is empty, that may have been any.
ALTER TABLE main._denest_loads ADD COLUMN tables TEXT NOT NULL DEFAULT '[]';

-- JSON, under --snapshots: what its file is recognised by.
ALTER TABLE main._denest_loads ADD COLUMN snapshot TEXT;

-- The next tables are behind the view of all versions that a root with a history has.
CREATE TABLE main._denest_version_views (
    root INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    layout TEXT NOT NULL              -- JSON: the columns for which the keys and cells below were made
);

-- A load counts for a root from this time, which a later load was given, in place of its own.
CREATE TABLE main._denest_backdated (
    root_table TEXT NOT NULL,
    load INTEGER NOT NULL,
    as_of TEXT NOT NULL,
    PRIMARY KEY (root_table, load)
) WITHOUT ROWID;

-- The current versions of such a root.
CREATE TABLE main._denest_current (
    document INTEGER PRIMARY KEY,
    __id__ NOT NULL,
    from_load INTEGER NOT NULL,
    key_1,                            -- the values in the first columns of its key, or of its natural id
    key_2,
    key_3,
    cells TEXT,                       -- JSON: by column, the values that SQL cannot just take from the document
    json TEXT NOT NULL
);
CREATE INDEX main._denest_current_by_key ON _denest_current (key_1, key_2, key_3);

ALTER TABLE main._denest_history ADD COLUMN key_1;
ALTER TABLE main._denest_history ADD COLUMN key_2;
ALTER TABLE main._denest_history ADD COLUMN key_3;
ALTER TABLE main._denest_history ADD COLUMN cells TEXT;
CREATE INDEX main._denest_history_by_key ON _denest_history (key_1, key_2, key_3);

-- Only with --history: the records of the catalog that each load has replaced, so that `restore` can put them back.
-- src/store/sql/undo.rs defines the kinds.
CREATE TABLE main._denest_undo (
    root INTEGER NOT NULL,
    load INTEGER NOT NULL,
    kind INTEGER NOT NULL,
    subject INTEGER NOT NULL,
    earlier BLOB NOT NULL
);
INSERT INTO main._denest_undo
SELECT id, (SELECT ifnull(max(id), 0) FROM main._denest_loads), 0, 0, x''
FROM main._denest_roots WHERE history_since IS NOT NULL;
