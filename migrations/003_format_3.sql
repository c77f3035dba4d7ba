-- Format 3.
--
-- The three tables below take the place of _denest_holdings and _denest_lookup.
-- src/store/sqlite/upgrade.rs moves the records into them, and drops the two.
-- A block is 1024 adjacent document numbers: document >> 10.
-- The BLOBs are in postcard's wire format, and src/store/sql/packed defines them.

-- Which documents of a block a source holds, and at which lines.
CREATE TABLE main._denest_holding_runs (
  source INTEGER NOT NULL,
  block INTEGER NOT NULL,
  runs BLOB NOT NULL,               -- of adjacent documents at evenly spaced lines
  UNIQUE (source, block),
  UNIQUE (block, source)
);

-- For each document a hash of its raw text, so that an unchanged one is not parsed, and one of its
-- natural id. The sources that agree on them share them.
CREATE TABLE main._denest_text_hashes (
  block INTEGER PRIMARY KEY,
  layout BLOB NOT NULL,             -- which hashes each document has, and where sources disagree
  hashes BLOB NOT NULL              -- 16 bytes for a text and 8 for a natural id, end to end
);

-- Finds a document by a key: root << 32, plus 32 bits of a hash of its id or natural id.
CREATE TABLE main._denest_lookup_buckets (
  last_key INTEGER PRIMARY KEY,     -- it has the keys after those of the row before, up to this
  listings BLOB NOT NULL            -- the keys in order, each with a document
);

-- Under --ids integer, a document's root row has this number as its __id__. The ledger's id is then a BLOB.
ALTER TABLE main._denest_ledger ADD COLUMN root_row INTEGER;

-- The highest number that a row under this root has ever had. The next is above those of all roots.
ALTER TABLE main._denest_roots ADD COLUMN last_row INTEGER NOT NULL DEFAULT 0;

-- Under --ids integer, the hashes by which shared rows are recognised.
CREATE TABLE main._denest_shared (
  root INTEGER NOT NULL,
  row INTEGER NOT NULL,
  hash BLOB NOT NULL,
  PRIMARY KEY (root, row)
) WITHOUT ROWID;
CREATE INDEX main._denest_shared_by_hash ON _denest_shared (hash);

DROP VIEW IF EXISTS main._denest_documents;
CREATE VIEW main._denest_documents AS
SELECT t.name AS root_table, coalesce(d.root_row, d.id) AS __id__, s.name AS source, d.line,
       d.added_load, d.changed_load, l.at AS changed_at,
       CASE typeof(d.id) WHEN 'blob' THEN lower(hex(d.id)) ELSE d.id END AS hash
FROM _denest_ledger d
JOIN _denest_tables t ON t.root = d.document >> 40 AND t.number = 0
JOIN _denest_sources s ON s.id = d.source
LEFT JOIN _denest_loads l ON l.id = d.changed_load;
