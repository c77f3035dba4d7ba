-- Under --ids integer, a document's root row has this number as its __id__. The ledger's id is then a BLOB.
ALTER TABLE main._denest_ledger ADD COLUMN root_row INTEGER;

-- The highest number that a row under this root has ever had.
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
