//! Takes the user's views out of the way of a change to our tables, and makes them again as they were.
//!
//! PostgreSQL changes the type of no column that a view reads. All of this happens in the caller's transaction, so
//! nobody sees a view missing, and a failure loses none.

use postgres::types::Type;
use postgres::{Client, Row};

use crate::base::error::{Error, ErrorKind, Result};

const AFTERWARDS: &str = "mend the input; or save the definition, drop the view for this load, and make it again for the new type";

/// What is about to change.
pub struct Dependency {
    /// As SQL: quoted, and with its schema.
    pub table: String,
    /// The bare name.
    pub column: String,
    /// Its values become text, in which 9 comes after 10.
    pub changes_order: bool,
}

/// The views that read the columns `$2` of the tables `$1`, or read such a view, each after those that it reads.
/// A rule on a view counts as part of it. The last columns say whether the user may make it, and whether it compares.
const VIEWS: &str = "
WITH RECURSIVE reads AS (
    SELECT DISTINCT r.ev_class AS reader, d.refobjid AS source, d.refobjsubid AS attnum, r.ev_type = '1' AS is_definition
    FROM pg_depend d JOIN pg_rewrite r ON r.oid = d.objid JOIN pg_class c ON c.oid = r.ev_class
    WHERE d.classid = 'pg_rewrite'::regclass AND d.refclassid = 'pg_class'::regclass
      AND r.ev_class <> d.refobjid AND c.relkind IN ('v', 'm')
), affected AS (
    SELECT reader FROM unnest($1, $2) AS changed (relation, name)
    JOIN reads ON source = to_regclass(relation)
    WHERE attnum = (SELECT a.attnum FROM pg_attribute a WHERE attrelid = source AND attname = name)
    UNION
    SELECT reads.reader FROM affected JOIN reads ON source = affected.reader
), depths AS (
    SELECT reader, 0 AS depth FROM affected
    UNION
    SELECT reads.reader, depth + 1 FROM depths JOIN reads ON source = depths.reader AND is_definition
    WHERE depth < (SELECT count(*) FROM affected)
)
SELECT c.oid, c.oid::regclass::text, pg_get_userbyid(relowner)::text,
       pg_has_role(relowner, 'USAGE') AND has_schema_privilege(relnamespace, 'CREATE') AND relpersistence <> 't',
       pg_get_viewdef(c.oid) ~* '[^a-z_](min|max|greatest|least)[(]|order by| [<>]=? '
FROM (SELECT reader, max(depth) AS depth FROM depths GROUP BY reader) AS found JOIN pg_class c ON c.oid = reader
ORDER BY depth, c.oid";

/// The statements for the view `$1`, each with the number of its [`ViewStage`].
const STATEMENTS: &str = "
WITH v AS (
    SELECT c.*, c.oid AS id, c.oid::regclass AS name,
           CASE relkind WHEN 'm' THEN 'MATERIALIZED VIEW' ELSE 'VIEW' END AS kind
    FROM pg_class c WHERE c.oid = $1
), attributes AS (
    SELECT a.*, v.name FROM v JOIN pg_attribute a ON attrelid = id AND attnum > 0
), rules AS (
    SELECT r.oid AS id, rulename, v.name FROM v JOIN pg_rewrite r ON ev_class = id AND ev_type <> '1'
), triggers AS (
    SELECT t.oid AS id, tgname, v.name FROM v JOIN pg_trigger t ON tgrelid = id
), indexes AS (
    SELECT indexrelid AS id, indisclustered, i.relname, i.reltablespace, v.name
    FROM v JOIN pg_index ON indrelid = id JOIN pg_class i ON i.oid = indexrelid
), objects (class, id, part, label) AS (
    SELECT 'pg_class', id, 0, format('%s %s', kind, name) FROM v
    UNION ALL SELECT 'pg_class', attrelid, attnum, format('COLUMN %s.%I', name, attname) FROM attributes
    UNION ALL SELECT 'pg_class', id, 0, format('INDEX %s', id::regclass) FROM indexes
    UNION ALL SELECT 'pg_rewrite', id, 0, format('RULE %I ON %s', rulename, name) FROM rules
    UNION ALL SELECT 'pg_trigger', id, 0, format('TRIGGER %I ON %s', tgname, name) FROM triggers
), grants AS (
    SELECT acl.*, '' AS attribute FROM v, aclexplode(coalesce(relacl, acldefault('r', relowner))) WITH ORDINALITY AS acl
    UNION ALL SELECT acl.*, format('(%I)', attname) FROM attributes, aclexplode(attacl) WITH ORDINALITY AS acl
), statements (stage, place, sql) AS (
    SELECT 0, 0::bigint, format('DROP RULE %I ON %s', rulename, name) FROM rules
    UNION ALL SELECT 1, 0, format('DROP %s %s', kind, name) FROM v
    UNION ALL SELECT 2, 0, concat('CREATE ', kind, ' ', name,
        (SELECT format(' USING %I', amname) FROM pg_am WHERE oid = relam),
        (SELECT ' WITH (' || string_agg(format('%I = %L', option_name, option_value), ', ') || ')'
         FROM pg_options_to_table(reloptions)),
        (SELECT format(' TABLESPACE %I', spcname) FROM pg_tablespace WHERE oid = reltablespace),
        ' AS ', rtrim(pg_get_viewdef(id), ';'), CASE relkind WHEN 'm' THEN ' WITH NO DATA' END) FROM v
    UNION ALL SELECT 2, 1, format('ALTER %s %s OWNER TO %I', kind, name, pg_get_userbyid(relowner)) FROM v
    UNION ALL SELECT 3, 0, format('ALTER VIEW %s ALTER %I SET DEFAULT %s', name, attname, pg_get_expr(adbin, adrelid))
        FROM attributes JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum
    UNION ALL SELECT 3, 0, format('ALTER TABLE %s ALTER %I SET STATISTICS %s', name, attname, attstattarget)
        FROM attributes WHERE attstattarget >= 0
    UNION ALL SELECT 3, 0, format('ALTER TABLE %s ALTER %I SET (%I = %L)', name, attname, option_name, option_value)
        FROM attributes, pg_options_to_table(attoptions)
    UNION ALL SELECT 3, 0, pg_get_ruledef(id) FROM rules
    UNION ALL SELECT 3, 0, pg_get_triggerdef(id) FROM triggers
    UNION ALL SELECT 3, 0, pg_get_indexdef(id) FROM indexes
    UNION ALL SELECT 3, 0, pg_get_statisticsobjdef(s.oid) FROM v JOIN pg_statistic_ext s ON stxrelid = id
    UNION ALL SELECT 3, 1, format('ALTER TABLE %s CLUSTER ON %I', name, relname) FROM indexes WHERE indisclustered
    UNION ALL SELECT 3, 1, format('ALTER INDEX %s SET TABLESPACE %I', id::regclass, spcname)
        FROM indexes JOIN pg_tablespace t ON t.oid = reltablespace
    UNION ALL SELECT 3, 1, format('COMMENT ON %s IS %L', o.label, description)
        FROM objects o JOIN pg_description ON (classoid, objoid, objsubid) = (class::regclass::oid, id, part)
    UNION ALL SELECT 3, 1, format('SECURITY LABEL FOR %I ON %s IS %L', provider, o.label, l.label)
        FROM objects o JOIN pg_seclabel l ON (classoid, objoid, objsubid) = (class::regclass::oid, id, part)
    UNION ALL SELECT 4, ordinality + CASE attribute WHEN '' THEN 0 ELSE 1000000 END, concat(
        CASE WHEN grantor <> relowner THEN format('SET LOCAL ROLE %I; ', pg_get_userbyid(grantor)) END,
        format('GRANT %s %s ON %s TO ', privilege_type, attribute, name),
        CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END,
        CASE WHEN is_grantable THEN ' WITH GRANT OPTION' END,
        CASE WHEN grantor <> relowner THEN format('; SET LOCAL role = %L', current_setting('role')) END) FROM v, grants
    UNION ALL SELECT 5, 0, format('REFRESH MATERIALIZED VIEW %s', name) FROM v WHERE relkind = 'm' AND relispopulated
)
SELECT stage, sql FROM statements ORDER BY stage, place";

/// A new view has the default privileges of whoever makes it, which the old one may not have had.
const REVOCATION: &str = "
SELECT format('REVOKE ALL ON %s FROM %s', $1,
              string_agg(DISTINCT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END, ', '))
FROM pg_catalog.pg_class c, aclexplode(coalesce(relacl, acldefault('r', relowner))) WHERE c.oid = to_regclass($1)";

/// Each stage is done for all views before the next, since a rule or a trigger may name a later view.
#[derive(Clone, Copy, PartialEq, Eq)]
enum ViewStage {
    DropRules = 0,
    Drop = 1,
    Create = 2,
    Furnish = 3,
    Grant = 4,
    Refresh = 5,
}

struct UserView {
    name: String,
    statements: Vec<(i32, String)>,
}

/// Views that are gone until `make_again`.
#[must_use]
pub struct DroppedViews(Vec<UserView>);

impl DroppedViews {
    /// Of several such sets the last must be made again first, since views of an earlier one may read its views.
    pub fn drop(client: &mut Client, changed: &[Dependency]) -> Result<Self> {
        if changed.is_empty() {
            return Ok(Self(Vec::new()));
        }
        let views = read_views(client, changed)?;
        for stage in [ViewStage::DropRules, ViewStage::Drop] {
            for view in views.iter().rev() {
                view.run(client, stage)?;
            }
        }
        Ok(Self(views))
    }

    /// A materialized view is filled from the tables as they are now.
    pub fn make_again(self, client: &mut Client) -> Result<()> {
        for stage in [
            ViewStage::Create,
            ViewStage::Furnish,
            ViewStage::Grant,
            ViewStage::Refresh,
        ] {
            for view in &self.0 {
                view.run(client, stage)?;
            }
        }
        Ok(())
    }
}

fn views_on(client: &mut Client, changed: &[Dependency]) -> Result<Vec<Row>> {
    let tables = Vec::from_iter(changed.iter().map(|one| one.table.as_str()));
    let columns = Vec::from_iter(changed.iter().map(|one| one.column.as_str()));
    Ok(client.query_typed(
        VIEWS,
        &[(&tables, Type::TEXT_ARRAY), (&columns, Type::TEXT_ARRAY)],
    )?)
}

/// Such a view could be made again as it was, and then give other answers.
fn refuse_comparing_views(client: &mut Client, changed: &Dependency) -> Result<()> {
    let mut names: Vec<String> = Vec::new();
    for row in views_on(client, std::slice::from_ref(changed))? {
        if row.try_get(4)? {
            names.push(row.try_get(1)?);
        }
    }
    if names.is_empty() {
        return Ok(());
    }
    let message = format!(
        "the column {} of {} must become text, which sorts differently, under views that sort or compare: {}",
        changed.column,
        changed.table,
        names.join(", ")
    );
    Err(Error::database(message).hint(AFTERWARDS))
}

fn read_views(client: &mut Client, changed: &[Dependency]) -> Result<Vec<UserView>> {
    // With no schema on the search path, the server writes every name in full.
    let search_path: String = client
        .query_typed_one("SHOW search_path", &[])?
        .try_get(0)?;
    client.batch_execute("SET LOCAL search_path = pg_catalog, pg_temp")?;
    for column in changed.iter().filter(|one| one.changes_order) {
        refuse_comparing_views(client, column)?;
    }
    let found = views_on(client, changed)?;
    let mut views = Vec::new();
    let mut forbidden = Vec::new();
    for row in found {
        let (id, name): (u32, String) = (row.try_get(0)?, row.try_get(1)?);
        if !row.try_get::<_, bool>(3)? {
            forbidden.push(format!("{name} (of {})", row.try_get::<_, &str>(2)?));
            continue;
        }
        let mut statements = Vec::new();
        for row in client.query_typed(STATEMENTS, &[(&id, Type::OID)])? {
            statements.push((row.try_get(0)?, row.try_get(1)?));
        }
        views.push(UserView { name, statements });
    }
    if !forbidden.is_empty() {
        let message = format!(
            "a table must change under views that this user may not make again: {}",
            forbidden.join(", ")
        );
        return Err(Error::database(message)
            .hint("load as a member of their owners' roles who may create in their schemas, or drop them for this load"));
    }
    client.query_typed(
        "SELECT set_config('search_path', $1, true)",
        &[(&search_path, Type::TEXT)],
    )?;
    Ok(views)
}

impl UserView {
    fn run(&self, client: &mut Client, stage: ViewStage) -> Result<()> {
        let mut statements: Vec<String> = Vec::new();
        if stage == ViewStage::Grant {
            statements.push(
                client
                    .query_typed_one(REVOCATION, &[(&self.name, Type::TEXT)])?
                    .try_get(0)?,
            );
        }
        let of_stage = self
            .statements
            .iter()
            .filter(|(number, _)| *number == stage as i32);
        statements.extend(of_stage.map(|(_, sql)| sql.clone()));
        if statements.is_empty() {
            return Ok(());
        }
        client
            .batch_execute(&statements.join(";\n"))
            .map_err(|error| {
                let error = Error::from(error);
                match error.kind() {
                    ErrorKind::Locked => error.about(&self.name),
                    _ => error
                        .about(format!(
                            "a table must change under the view {}, which cannot be made again",
                            self.name
                        ))
                        .hint(AFTERWARDS),
                }
            })
    }
}
