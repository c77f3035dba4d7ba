//! `--partition-by`: the column that it gives each table, and a document's value in that.
//!
//! That column is only in the names of folders and in Delta's log, which cannot tell NULL from an empty text, and other
//! programs write it their own way. So it is never read back: the files keep the field itself, in a column of its own.

use std::fmt::Write;

use super::cell::Field;
use super::layout::FieldLayout;
use crate::base::advice::{flag_with, shell_words};
use crate::base::error::{Error, Result};
use crate::json::{Kind, number};
use crate::rows::destructurer::PartitionField;
use crate::rules::{ColumnType, Path, Rules, Setting};
use crate::schema::plan::{
    ColumnRole, ExactNumber, Limits, Moment, Plan, ROOT_TABLE, StoredAs, StoredType, TableId,
    TimeKind,
};

/// What Hive, and every reader since, takes for NULL.
const NULL_FOLDER: &str = "__HIVE_DEFAULT_PARTITION__";
/// File systems allow 255.
const MOST_NAME_BYTES: usize = 250;

/// A load may begin this many partitions; more only with `DOCUMENTS_A_PARTITION` for each, and never more than the most.
const FEW_PARTITIONS: u64 = 1000;
const MOST_PARTITIONS: u64 = 10_000;
const DOCUMENTS_A_PARTITION: u64 = 100;

/// Escapes what a file system or a reader's pattern could take amiss. Readers differ on escaped letters, so those stay.
fn escaped(text: &str) -> String {
    let mut out = String::new();
    for letter in text.chars() {
        let is_plain = letter.is_ascii_alphanumeric() || "-_.".contains(letter);
        if is_plain || !(letter.is_ascii() || letter.is_control()) {
            out.push(letter);
            continue;
        }
        for byte in letter.encode_utf8(&mut [0; 4]).bytes() {
            let _ = write!(out, "%{byte:02X}");
        }
    }
    out
}

pub fn partition_folder(column: &str, value: Option<&str>) -> String {
    format!(
        "{}={}",
        escaped(column),
        escaped(value.unwrap_or(NULL_FOLDER))
    )
}

/// The partition column of a new table, still without its type.
pub fn partition_column(
    plan: &Plan,
    table: TableId,
    foreign: &[String],
    limits: &Limits,
) -> Option<Field> {
    let rule = plan.rules.partition_by.as_ref()?;
    let tables = &plan.schema.tables;
    if tables[table].is_in_shared() {
        return None;
    }
    let own = tables[ROOT_TABLE].column(&ColumnRole::Field(rule.path.clone()));
    let own = own.map(|column| tables[ROOT_TABLE].columns[column].name.clone());
    let name = own.unwrap_or_else(|| rule.path.joined("_"));
    // Readers pass over folders whose names start like this.
    let mut wanted = match name.trim_start_matches(['_', '.']) {
        "" => "partition".to_owned(),
        name => name.to_owned(),
    };
    if let Some(period) = &rule.value {
        wanted = format!("{wanted}_{period}");
    }
    let mut names = limits.column_names.clone();
    for name in foreign {
        names.reserve(name);
    }
    for column in &tables[table].columns {
        let gives_way = match &column.role {
            ColumnRole::Field(path) => table == ROOT_TABLE && *path == rule.path,
            ColumnRole::Carried(path) => *path == rule.path,
            _ => false,
        };
        if !(gives_way && column.name == wanted) {
            names.reserve(&column.name);
        }
    }
    if table != ROOT_TABLE && !names.is_free(&wanted) {
        wanted = format!("root_{wanted}");
    }
    Some(Field::new(names.claim(&wanted), StoredType::Text))
}

/// That of the field's own column, if readers can have it in a folder's name.
pub fn partition_type<'l>(
    plan: &Plan,
    layout_of: impl Fn(TableId) -> &'l FieldLayout,
) -> StoredType {
    const DATE: StoredType = StoredType::Time(TimeKind::Date);
    let Some(rule) = &plan.rules.partition_by else {
        return StoredType::Text;
    };
    match (rule.value.as_deref(), &plan.schema.matches(&rule.path)[..]) {
        (Some("day"), _) => DATE,
        (None, &[StoredAs::Column { table, column }]) => {
            let layout = layout_of(table);
            let set = &layout.columns[column];
            match layout.fields[set.main].kind {
                _ if set.siblings().next().is_some() => StoredType::Text,
                kind @ (StoredType::Integer | StoredType::Boolean | DATE) => kind,
                _ => StoredType::Text,
            }
        }
        _ => StoredType::Text,
    }
}

/// Fails if the rule's path is in no document, as after a slip of the pen.
pub fn require_partition_field(plan: &Plan) -> Result<()> {
    match &plan.rules.partition_by {
        Some(rule) if !plan.schema.may_hold(&rule.path) => {
            let message = format!("--partition-by {rule}: no document has {}", rule.path);
            Err(Error::usage(message).hint("`denest inspect` lists the paths"))
        }
        _ => Ok(()),
    }
}

/// `new` is how many partitions a load of so many documents has begun.
pub fn refuse_many_partitions(rules: &Rules, new: usize, documents: u64) -> Result<()> {
    let most = (documents / DOCUMENTS_A_PARTITION).clamp(FEW_PARTITIONS, MOST_PARTITIONS);
    let Some(rule) = rules.partition_by.as_ref().filter(|_| new as u64 > most) else {
        return Ok(());
    };
    let by = |period| {
        shell_words(&flag_with(
            "--partition-by",
            Setting::new(rule.path.clone(), period),
        ))
    };
    let hint = match rule.value.as_deref() {
        None => format!(
            "choose a field with fewer values; if it is a timestamp, say {}",
            by("day")
        ),
        Some("day") => format!("{} makes fewer", by("month")),
        Some(_) => "choose a field with fewer values".to_owned(),
    };
    let message = format!(
        "--partition-by {rule} would make more than {most} partitions, each with small files in every table"
    );
    Err(Error::input(message).hint(hint))
}

/// Gives documents their values in the partition column.
pub struct Partitioner<'a> {
    rules: &'a Rules,
    rule: &'a Setting,
    column: &'a Field,
    /// What a `type` rule makes of the field.
    to: Option<ColumnType>,
}

impl<'a> Partitioner<'a> {
    pub fn new(rules: &'a Rules, root: &'a FieldLayout) -> Option<Self> {
        let rule = rules.partition_by.as_ref()?;
        Some(Self {
            rules,
            rule,
            column: root.partition.as_ref()?,
            to: rules.types.get(&rule.path).copied(),
        })
    }

    /// As Delta's log spells it. `None` is NULL.
    pub fn value_of(&self, field: &PartitionField) -> Result<Option<String>> {
        if field.kind.is_container() {
            return Err(self.misfit("the field is a list or an object, or is inside a list"));
        }
        if field.kind == Kind::Null || field.text.is_empty() {
            return Ok(None);
        }
        // 2.0 is 2, as in a key. pandas makes it of a column of whole numbers with a gap.
        let has_fraction = number::kind_of(&field.text).is_some_and(|own| own != Kind::Integer);
        let whole =
            (has_fraction && field.kind != Kind::String).then(|| number::to_whole(&field.text));
        let text = match whole.flatten() {
            Some(whole) => whole.to_string().into(),
            None => String::from_utf8_lossy(&field.text),
        };
        let value = match (self.rule.value.as_deref(), self.column.kind) {
            (Some(period), _) => self.period_of(field, period)?,
            (None, StoredType::Integer) => match text.parse::<i64>() {
                Ok(integer) => Some(integer.to_string()),
                Err(_) => return Err(self.of_another_type("whole numbers")),
            },
            (None, StoredType::Boolean) if !matches!(&*text, "true" | "false") => {
                return Err(self.of_another_type("true and false"));
            }
            (None, StoredType::Time(_)) => match Moment::read(&field.text) {
                Some((moment, offset)) if moment.kind == TimeKind::Date || self.to.is_some() => {
                    moment
                        .civil_at(offset)
                        .map(|civil| civil.date().to_string())
                }
                _ => return Err(self.of_another_type("dates")),
            },
            (None, _) => Some(text.into_owned()).filter(|text| text != NULL_FOLDER),
        };
        // An escape takes three bytes.
        let may_be_long =
            |value: &&str| 3 * (self.column.name.len() + value.len()) > MOST_NAME_BYTES;
        if let Some(value) = value.as_deref().filter(may_be_long)
            && partition_folder(&self.column.name, Some(value)).len() > MOST_NAME_BYTES
        {
            return Err(self.misfit("the value is too long for the name of a folder"));
        }
        Ok(value)
    }

    /// The day or the month, in UTC where the value has an offset.
    fn period_of(&self, field: &PartitionField, period: &str) -> Result<Option<String>> {
        let moment = match (self.to, ExactNumber::parse(&field.text)) {
            (Some(ColumnType::Epoch(unit)), Some(count)) => Moment::from_epoch(count, unit),
            (Some(ColumnType::Date), _) => {
                Moment::read(&field.text).and_then(|(moment, offset)| {
                    Moment::new(
                        TimeKind::Date,
                        moment.civil_at(offset)?,
                        jiff::tz::Offset::UTC,
                    )
                })
            }
            _ => Moment::read(&field.text).map(|(moment, _)| moment),
        };
        let format = if period == "day" { "%Y-%m-%d" } else { "%Y-%m" };
        match moment {
            Some(moment) => Ok(Some(moment.civil().strftime(format).to_string())),
            None if self.to == Some(ColumnType::TryTimestamp) => Ok(None),
            None => Err(self.misfit("the value is not a date or a timestamp").hint(format!(
                "with {} a number counts seconds (or :ms, :us, :ns); with :try such a value goes to the NULL partition",
                shell_words(&type_flag(&self.rule.path, "timestamp:s"))
            ))),
        }
    }

    /// It does not quote the value, which may be private.
    fn misfit(&self, why: &str) -> Error {
        Error::input(format!("--partition-by {}: {why}", self.rule))
    }

    fn of_another_type(&self, values: &str) -> Error {
        let mut rules = self.rules.clone();
        rules.types.insert(self.rule.path.clone(), ColumnType::Text);
        let flags = shell_words(&rules.rebuild_flags());
        self.misfit(&format!(
            "the partitions are {values}, and this value is of another type"
        ))
        .hint(format!(
            "after `denest rebuild` with {flags} they take any value"
        ))
    }
}

fn type_flag(path: &Path, to: &str) -> Vec<String> {
    flag_with("--type", format!("{path}={to}"))
}
