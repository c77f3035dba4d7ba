//! What the table in `set` says of each rule, and the macro that turns that table into code.

/// One row of the table, as data.
pub struct Declaration {
    /// With its dashes.
    pub flag: &'static str,
    /// How help shows the value. It is empty for a switch.
    pub value_name: &'static str,
    pub decides: Decides,
    /// Rules are applied and listed by rank, and within a rank in the table's order.
    pub rank: u8,
    pub checks: &'static [Check],
}

/// What a rule decides, and so what changing it does to a table that has documents.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decides {
    /// What the documents of a file are. Others need another table or `--replace`.
    Documents,
    /// The values in a document. A rebuild can add such a rule, and cannot take one back.
    Values,
    /// `Documents` at the path `.`, and `Values` elsewhere.
    DocumentsOrValues,
    /// The tables and columns. A rebuild replaces all these rules.
    Layout,
    /// What identifies a document. A load can give a table its first key; another takes a rebuild.
    Key,
    /// How the ids are computed. A change takes a rebuild.
    Ids,
    /// Which version of a document counts.
    Versions,
    /// Only what later loads do, so it can change at any time.
    Loads,
}

/// What a rule's values must satisfy, whatever the data.
pub enum Check {
    /// The path has no `*`.
    OneField,
    /// The path is not `.`.
    Inside,
    /// An `=` and a value follow the path.
    HasValue,
    /// An `=` and at least one letter follow the path.
    HasName,
    /// An `=` and the two fields of a pair follow the path.
    HasPairFields,
    /// If an `=` follows the path, `day` or `month` follows that.
    HasPeriod,
    /// No two values have the same path.
    OnePerPath,
    /// The names of a header can be found from its rows.
    NamesBesideRows,
    /// This other flag is in force too, for this purpose.
    Needs(&'static str, &'static str),
}

/// Makes `Rules`, `PathRule` and the flags from the table. A row that lacks a column does not compile.
///
/// | column | says |
/// | --- | --- |
/// | comment | the flag's help, and the field's documentation |
/// | `flag` | the name of the flag, TOML key and Python keyword; then that of its value, unless it is a switch |
/// | `group` | the `RuleGroup`, and so which commands take the flag |
/// | `action` | the variant of `PathRule`, only for a rule that acts wherever its path matches |
/// | `decides`, `rank`, `checks` | the fields of `Declaration` |
/// | `merge` | the function of `values` that lays a later value over an earlier one |
/// | `omit` | when stored JSON lacks the key: `"if_unset"` for a new rule, so that earlier versions can read the rest |
macro_rules! declare_rules {
    ($(
        #[doc = $help:literal]
        $(#[serde $serde:tt])?
        $field:ident: $type:ty {
            flag: $name:literal $($value_name:literal)?,
            group: $group:ident,
            $(action: $action:ident $(($argument:ty))?,)?
            decides: $decides:ident,
            rank: $rank:literal,
            merge: $merge:ident,
            omit: $omit:literal,
            checks: $checks:expr,
        }
    )*) => {
        /// The rules of one root table. The database remembers them, so a later load needs none.
        ///
        /// Each field is the command-line flag of the same name, and a key of a `--rules` file. Later versions
        /// add fields, so end a literal with `..Rules::default()`.
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
        #[serde(from = "WrittenRules", into = "WrittenRules")]
        #[expect(clippy::exhaustive_structs, reason = "built by literal")]
        pub struct Rules {
            $(
                #[doc = $help]
                pub $field: $type,
            )*
            /// The paths of `--records` after the first. Each list then fills a root table of its own.
            pub more_records: Vec<Path>,
            /// The tables that `denest schema --format rules` pins. They come with all their layout rules, so stored ones give way.
            pub pinned: Option<super::pinned::PinnedSchema>,
            /// The rules of single root tables, by name. The other fields hold for every table, on top of these.
            pub root: BTreeMap<String, Rules>,
            // A private field would forbid `..Rules::default()`. Nothing in this one is public.
            #[doc(hidden)]
            pub marks: TidyMarks,
        }

        /// `Rules` in a file or a catalog, where one field has all the paths of `--records`.
        #[derive(Default, Serialize, Deserialize)]
        #[serde(default, deny_unknown_fields, expecting = "rules")]
        struct WrittenRules {
            #[serde(rename = "records")]
            record_lists: super::record_lists::RecordLists,
            $(
                #[serde(rename(serialize = $name), alias = $name, skip_serializing_if = $omit)]
                $(#[serde $serde])?
                $field: $type,
            )*
            #[serde(skip_serializing_if = "if_unset")]
            pinned: Option<super::pinned::PinnedSchema>,
            #[serde(skip_serializing_if = "if_unset")]
            root: BTreeMap<String, Rules>,
        }

        impl From<Rules> for WrittenRules {
            fn from(rules: Rules) -> Self {
                Self {
                    record_lists: super::record_lists::RecordLists(rules.record_lists()),
                    $($field: rules.$field,)*
                    pinned: rules.pinned,
                    root: rules.root,
                }
            }
        }

        impl From<WrittenRules> for Rules {
            fn from(written: WrittenRules) -> Self {
                let mut rules = Self {
                    $($field: written.$field,)*
                    pinned: written.pinned,
                    root: written.root,
                    ..Self::default()
                };
                rules.set_record_lists(written.record_lists.0);
                rules
            }
        }

        struct Declarations {
            $($field: Declaration,)*
        }

        static DECLARED: Declarations = Declarations {
            $($field: Declaration {
                flag: concat!("--", $name),
                value_name: concat!($($value_name)?),
                decides: Decides::$decides,
                rank: $rank,
                checks: &$checks,
            },)*
        };

        /// What to do where the path of a rule matches.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum PathRule {
            $($($action $(($argument))?,)?)*
        }

        impl PathRule {
            pub(super) fn declaration(self) -> &'static Declaration {
                match self {
                    $($(Self::$action { .. } => &DECLARED.$field,)?)*
                }
            }
        }

        impl Rules {
            /// Every rule, set or not, in the table's order.
            pub(super) fn all(&self) -> Vec<(&'static Declaration, &dyn RuleValue)> {
                vec![$((&DECLARED.$field, &self.$field),)* (&DECLARED.records, &self.more_records)]
            }

            /// Every path of `--records`.
            pub(crate) fn record_lists(&self) -> Vec<Path> {
                self.records.iter().chain(&self.more_records).cloned().collect()
            }

            /// A path that comes twice counts once.
            pub(crate) fn set_record_lists(&mut self, lists: Vec<Path>) {
                let mut lists = indexmap::IndexSet::<Path>::from_iter(lists).into_iter();
                self.records = lists.next();
                self.more_records = lists.collect();
            }

            /// Every rule that has a path and an action, with its value if it takes one.
            pub(crate) fn settings(&self) -> Vec<(Setting, PathRule)> {
                let mut settings = Vec::new();
                $($(settings.extend(self.$field.with_action(PathRule::$action));)?)*
                settings.sort_by_key(|(_, action)| action.declaration().rank);
                settings
            }

            pub(super) fn merge_each(&mut self, later: &Rules) {
                if later.pinned.is_some() {
                    *self = self.without_layout();
                    self.pinned.clone_from(&later.pinned);
                }
                self.root.extend(later.root.clone());
                $(values::$merge(&mut self.$field, &later.$field);)*
                values::replace(&mut self.marks.family, &later.marks.family);
                let lists = later.record_lists();
                if !lists.is_empty() {
                    self.set_record_lists(lists);
                }
            }

            /// Only the rules that say what the documents are and what identifies them.
            pub(crate) fn without_layout(&self) -> Rules {
                let mut rules = self.clone();
                rules.pinned = None;
                $(if DECLARED.$field.decides == Decides::Layout {
                    rules.$field = Default::default();
                })*
                rules
            }
        }

        #[cfg(feature = "cli")]
        impl Rules {
            /// The flags of one group's rules.
            pub fn flags_of(group: RuleGroup) -> Vec<clap::Arg> {
                Self::flags_in(|own| own == group)
            }

            /// The flags of all rules, each with its help.
            pub fn all_flags() -> Vec<clap::Arg> {
                Self::flags_in(|_| true)
            }

            fn flags_in(is_wanted: impl Fn(RuleGroup) -> bool) -> Vec<clap::Arg> {
                let mut flags = Vec::new();
                $(if is_wanted(RuleGroup::$group) {
                    let parser = clap::value_parser!(<$type as FlagValue>::Parsed);
                    flags.push(<$type>::flag(&DECLARED.$field, $help).value_parser(parser));
                })*
                flags
            }

            /// The rules that a command was given as flags of [`Rules::flags_of`].
            pub fn from_flags(given: &clap::ArgMatches) -> crate::base::error::Result<Rules> {
                let mut rules = Rules {
                    $($field: FlagValue::read(&DECLARED.$field, given)?,)*
                    ..Rules::default()
                };
                rules.set_record_lists(FlagValue::read(&DECLARED.records, given)?);
                Ok(rules)
            }
        }
    };
}

pub(super) use declare_rules;
