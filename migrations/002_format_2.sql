-- Format 2.
--
-- A shape may say where a row's spilled keys stand, as a number among its parts. MongoDB dates are
-- written in one form. NaN and the infinities inside stored JSON are valid JSON. A column's purpose
-- may be parent_table.
--
-- Where a document's repeat is above 0, its digest in _denest_ledger is the id that it would have
-- with repeat 0, and _denest_lookup knows it by that. The lookup hashes the first 32 digits of an id.
-- src/sqlite/upgrade.rs brings stored documents to this, and fills left_load for rotated logs.

-- The load that found the document gone from the source.
ALTER TABLE main._denest_holdings ADD COLUMN left_load INTEGER;

-- What a file is recognised by after a move: a hash of its absolute path, and its size.
ALTER TABLE main._denest_sources ADD COLUMN location INTEGER;
ALTER TABLE main._denest_sources ADD COLUMN size INTEGER;

-- Its documents are the rows of a table.
ALTER TABLE main._denest_sources ADD COLUMN is_table INTEGER NOT NULL DEFAULT 0;
UPDATE main._denest_sources SET is_table = 1
WHERE coalesce(
  dialect ->> 'format' != 'json',
  dialect ->> 'delimiter' IS NOT NULL OR name LIKE '%.csv%' OR name LIKE '%.tsv%' OR name LIKE '%.tab%'
);
