-- Format 1. These tables describe the data tables; they hold no copy of the stored documents.

CREATE TABLE _denest_format (version INTEGER NOT NULL);
INSERT INTO _denest_format VALUES (0);

CREATE TABLE _denest_loads (
  id INTEGER PRIMARY KEY,
  at TEXT NOT NULL,                 -- ISO 8601, UTC
  command TEXT NOT NULL,
  sources TEXT NOT NULL,            -- JSON array of names
  added INTEGER NOT NULL,
  updated INTEGER NOT NULL,
  unchanged INTEGER NOT NULL,
  removed INTEGER NOT NULL,
  superseded INTEGER NOT NULL,
  skipped INTEGER NOT NULL,
  schema_changes TEXT NOT NULL      -- JSON array of sentences
);

CREATE TABLE _denest_roots (
  id INTEGER PRIMARY KEY,
  name TEXT NOT NULL,               -- as asked for; its table may have a substitute
  rules TEXT NOT NULL,              -- JSON, with the keys of a rules file
  maps TEXT NOT NULL,               -- JSON: for each site of objects, whether they are maps
  column_kinds TEXT NOT NULL,       -- JSON: how the cells of each CSV or query column are read
  is_full INTEGER NOT NULL,         -- new nesting names spill
  history_since INTEGER,            -- the first load that kept old versions
  views TEXT                        -- JSON array of the wide views; NULL until they are asked for
);

CREATE TABLE _denest_tables (
  root INTEGER NOT NULL,
  number INTEGER NOT NULL,          -- 0 is the root table
  name TEXT NOT NULL,
  role TEXT NOT NULL,               -- root, child, link or shared
  keys TEXT NOT NULL,               -- JSON array of the paths that name it
  shared_keys TEXT NOT NULL,        -- the same for the shared table that it lies in
  is_full INTEGER NOT NULL,         -- new keys spill
  row_count INTEGER NOT NULL,
  PRIMARY KEY (root, number)
) WITHOUT ROWID;

CREATE TABLE _denest_columns (
  root INTEGER NOT NULL,
  table_number INTEGER NOT NULL,
  position INTEGER NOT NULL,
  name TEXT NOT NULL,
  purpose TEXT NOT NULL,            -- field, carried, or a kind of bookkeeping
  path TEXT,                        -- the keys from the row, for a field
  classes INTEGER NOT NULL,         -- bits: 1 text, 2 huge integer, 4 integer, 8 one past a double, 16 real, 32 boolean
  PRIMARY KEY (root, table_number, position)
) WITHOUT ROWID;

CREATE TABLE _denest_links (
  root INTEGER NOT NULL,
  table_number INTEGER NOT NULL,
  position INTEGER NOT NULL,
  path TEXT NOT NULL,
  nesting TEXT NOT NULL,            -- object, array, map or shared
  child_number INTEGER NOT NULL,
  PRIMARY KEY (root, table_number, position)
) WITHOUT ROWID;

CREATE TABLE _denest_shapes (
  id INTEGER PRIMARY KEY,           -- a row's __shape__
  root INTEGER NOT NULL,
  table_number INTEGER NOT NULL,
  hash INTEGER NOT NULL,
  shape TEXT NOT NULL               -- JSON: the row's keys in order, each with its kind and place
);
CREATE INDEX _denest_shapes_by_hash ON _denest_shapes (hash);

CREATE TABLE _denest_sources (
  id INTEGER PRIMARY KEY,
  name TEXT,                        -- NULL for an unnamed stream
  root INTEGER NOT NULL,
  is_file INTEGER NOT NULL,         -- the name is a path from the database's folder
  seed TEXT,
  dialect TEXT NOT NULL,            -- JSON: how the file is divided into documents
  ids_unique INTEGER NOT NULL,      -- as last loaded, no two documents shared a natural id
  had_lists INTEGER NOT NULL,       -- as last loaded, --records found nothing but arrays
  last_load INTEGER NOT NULL,
  UNIQUE (name, root)
);

-- One row a stored document.
CREATE TABLE _denest_ledger (
  document INTEGER PRIMARY KEY,     -- root << 40, plus its place in stored order
  id TEXT NOT NULL,                 -- its __id__
  digest BLOB,                      -- the hash of its content, where the id is that of a key
  natural_id TEXT,
  seed TEXT,
  repeat INTEGER NOT NULL,
  row_count INTEGER NOT NULL,       -- without shared rows
  source INTEGER NOT NULL,
  line INTEGER NOT NULL,
  added_load INTEGER NOT NULL,
  changed_load INTEGER NOT NULL,
  is_damaged INTEGER NOT NULL       -- the next load that brings it writes it again
);

-- Finds a document by a hash of its id or natural id. A table and not an index, so that a load can
-- fill it at the end, in order.
CREATE TABLE _denest_lookup (
  hash INTEGER NOT NULL,
  document INTEGER NOT NULL,
  PRIMARY KEY (hash, document)
) WITHOUT ROWID;

-- Which sources hold which documents.
CREATE TABLE _denest_holdings (
  source INTEGER NOT NULL,
  document INTEGER NOT NULL,
  line INTEGER NOT NULL,
  fingerprint BLOB,                 -- a hash of the raw text, so that an unchanged one is not parsed
  natural_hash INTEGER,
  is_kept INTEGER NOT NULL,         -- --append put it out of reach of --sync
  PRIMARY KEY (source, document)
) WITHOUT ROWID;
CREATE INDEX _denest_holdings_by_document ON _denest_holdings (document);

-- Only with --history.
CREATE TABLE _denest_history (
  document INTEGER NOT NULL,
  root_table TEXT NOT NULL,
  __id__ TEXT NOT NULL,
  from_load INTEGER NOT NULL,
  ended_load INTEGER NOT NULL,
  ended_by TEXT NOT NULL,           -- replaced or removed
  json TEXT NOT NULL
);
CREATE INDEX _denest_history_by_document ON _denest_history (document);

-- Bad documents that --skip-bad passed over.
CREATE TABLE _denest_rejects (
  source TEXT NOT NULL,
  line INTEGER NOT NULL,
  error TEXT NOT NULL,
  text NOT NULL,                    -- a BLOB if it is not UTF-8
  load INTEGER NOT NULL,            -- the last load that met it
  hash BLOB NOT NULL UNIQUE         -- of source, text and the number of equal rejects before it
);

-- The earlier values of keys that one object repeats.
CREATE TABLE _denest_repeated_keys (
  document INTEGER NOT NULL,
  __id__ TEXT NOT NULL,             -- of the root row
  path TEXT NOT NULL,
  value TEXT NOT NULL               -- JSON
);
CREATE INDEX _denest_repeated_keys_by_document ON _denest_repeated_keys (document);

-- The view outlives a user's dropping of every table.
DROP VIEW IF EXISTS _denest_documents;
CREATE VIEW _denest_documents AS
SELECT t.name AS root_table, d.id AS __id__, s.name AS source, d.line,
       d.added_load, d.changed_load, l.at AS changed_at
FROM _denest_ledger d
JOIN _denest_tables t ON t.root = d.document >> 40 AND t.number = 0
JOIN _denest_sources s ON s.id = d.source
LEFT JOIN _denest_loads l ON l.id = d.changed_load;
