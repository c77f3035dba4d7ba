-- Format 1 of the catalog in PostgreSQL. It runs with the destination's schema as the search path.
--
-- The tables are those of SQLite's catalog, whose files say what each column holds, and the same statements serve both.
-- So a flag is 0 or 1, JSON is text, and some tables have a rowid. Each has a primary key, without which a database
-- that publishes its changes refuses to update it.

CREATE TABLE _denest_format (version integer PRIMARY KEY);
INSERT INTO _denest_format VALUES (0);

-- The data tables that denest has made. Another table under the name of one of them is never written to.
CREATE TABLE _denest_relations (relation regclass PRIMARY KEY);

CREATE TABLE _denest_loads (
  id bigint PRIMARY KEY,
  at text NOT NULL,
  command text NOT NULL,
  sources text NOT NULL,
  added bigint NOT NULL,
  updated bigint NOT NULL,
  unchanged bigint NOT NULL,
  removed bigint NOT NULL,
  superseded bigint NOT NULL,
  skipped bigint NOT NULL,
  schema_changes text NOT NULL,
  as_of text,
  tables text NOT NULL,
  snapshot text
);

CREATE TABLE _denest_roots (
  id bigint PRIMARY KEY,
  name text NOT NULL,
  rules text NOT NULL,
  maps text NOT NULL,
  column_kinds text NOT NULL,
  is_full smallint NOT NULL,
  history_since bigint,
  views text,
  last_row bigint NOT NULL DEFAULT 0
);

CREATE TABLE _denest_tables (
  root bigint,
  number integer,
  name text NOT NULL,
  role text NOT NULL,
  keys text NOT NULL,
  shared_keys text NOT NULL,
  is_full smallint NOT NULL,
  row_count bigint NOT NULL,
  PRIMARY KEY (root, number)
);

CREATE TABLE _denest_columns (
  root bigint,
  table_number integer,
  position integer,
  name text NOT NULL,
  purpose text NOT NULL,
  path text,
  classes bigint NOT NULL,
  PRIMARY KEY (root, table_number, position)
);

CREATE TABLE _denest_links (
  root bigint,
  table_number integer,
  position integer,
  path text NOT NULL,
  nesting text NOT NULL,
  child_number integer NOT NULL,
  PRIMARY KEY (root, table_number, position)
);

CREATE TABLE _denest_shapes (
  id bigint PRIMARY KEY,
  root bigint NOT NULL,
  table_number bigint NOT NULL,
  hash bytea NOT NULL,              -- 128 bits, of the table's number and the shape
  shape text NOT NULL
);

CREATE TABLE _denest_sources (
  id bigint PRIMARY KEY,
  name text,
  root bigint NOT NULL,
  is_file smallint NOT NULL,
  seed text,
  dialect text NOT NULL,
  ids_unique smallint NOT NULL,
  had_lists smallint NOT NULL,
  last_load bigint NOT NULL,
  location bigint,
  size bigint,
  is_table smallint NOT NULL
);

CREATE TABLE _denest_ledger (
  document bigint PRIMARY KEY,
  id_key bigint NOT NULL,           -- the first bytes of the id that it is matched by
  natural_key bigint,               -- a hash of its natural id and seed
  root_row bigint,
  row_count bigint NOT NULL,
  line bigint NOT NULL,
  source integer NOT NULL,
  repeat integer NOT NULL,
  added_load integer NOT NULL,
  changed_load integer NOT NULL,
  is_damaged smallint NOT NULL DEFAULT 0,
  id bytea NOT NULL,
  digest bytea,
  natural_id bytea,
  seed text
);

CREATE TABLE _denest_holding_runs (
  source bigint,
  block bigint,
  runs bytea NOT NULL,
  PRIMARY KEY (source, block)
);

CREATE TABLE _denest_text_hashes (
  block bigint PRIMARY KEY,
  layout bytea NOT NULL,
  hashes bytea NOT NULL
);
-- Hashes do not compress.
ALTER TABLE _denest_text_hashes ALTER hashes SET STORAGE EXTERNAL;

CREATE TABLE _denest_shared (
  root bigint,
  "row" bigint,
  hash bytea NOT NULL,
  PRIMARY KEY (root, "row")
);

CREATE TABLE _denest_deletions (
  root bigint,
  id bytea,
  field text NOT NULL,
  newest text NOT NULL,
  PRIMARY KEY (root, id)
);

CREATE TABLE _denest_history (
  document bigint NOT NULL,
  root_table text NOT NULL,
  __id__ text NOT NULL,
  from_load bigint NOT NULL,
  ended_load bigint NOT NULL,
  ended_by text NOT NULL,
  "json" text NOT NULL,
  rowid bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY
);
CREATE INDEX _denest_history_by_document ON _denest_history (document);

CREATE TABLE _denest_undo (
  root bigint NOT NULL,
  load bigint NOT NULL,
  kind smallint NOT NULL,
  subject bigint NOT NULL,
  earlier bytea NOT NULL,
  rowid bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY
);

CREATE TABLE _denest_rejects (
  source text NOT NULL,
  line bigint NOT NULL,
  error text NOT NULL,
  text bytea NOT NULL,              -- it need not be UTF-8
  load bigint NOT NULL,
  hash bytea NOT NULL UNIQUE,
  rowid bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY
);

CREATE TABLE _denest_repeated_keys (
  document bigint NOT NULL,
  __id__ text NOT NULL,
  path text NOT NULL,
  value text NOT NULL,
  rowid bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY
);
CREATE INDEX _denest_repeated_keys_by_document ON _denest_repeated_keys (document);

-- No query needs samples of these, and those of a table that a purge empties would stay.
ALTER TABLE _denest_ledger ALTER id SET STATISTICS 0, ALTER digest SET STATISTICS 0,
  ALTER natural_id SET STATISTICS 0, ALTER seed SET STATISTICS 0;
ALTER TABLE _denest_deletions ALTER id SET STATISTICS 0, ALTER newest SET STATISTICS 0;
ALTER TABLE _denest_history ALTER __id__ SET STATISTICS 0, ALTER "json" SET STATISTICS 0;
ALTER TABLE _denest_undo ALTER earlier SET STATISTICS 0;
ALTER TABLE _denest_rejects ALTER error SET STATISTICS 0, ALTER text SET STATISTICS 0, ALTER hash SET STATISTICS 0;
ALTER TABLE _denest_repeated_keys ALTER __id__ SET STATISTICS 0, ALTER path SET STATISTICS 0,
  ALTER value SET STATISTICS 0;

-- Under --ids integer, root_row is the __id__ as a number, which joins.
CREATE VIEW _denest_documents AS
SELECT t.name AS root_table, coalesce(d.root_row::text, encode(d.id, 'hex')) AS __id__, s.name AS source, d.line,
       d.added_load, d.changed_load, l.at::timestamptz AS changed_at, encode(d.id, 'hex') AS hash, d.root_row
FROM _denest_ledger d
JOIN _denest_tables t ON t.root = d.document >> 40 AND t.number = 0
JOIN _denest_sources s ON s.id = d.source
LEFT JOIN _denest_loads l ON l.id = d.changed_load;
