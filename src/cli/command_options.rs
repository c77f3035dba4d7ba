//! Each command's flags as the library's options.

use denest::{
    Destination, ExportOptions, FlatNaming, Inspection, LoadOptions, Mode, Monitor, RestoreOptions,
    Result,
};

use super::args::{
    Command, Export, Flatten, Inspect, Load, NoDatabaseArgs, Rebuild, ReportFormat, Restore, Verify,
};
use super::rules_file;

impl Command {
    /// Whether `--format json` was given to a command that may ask.
    pub fn reports_as_json(&self) -> bool {
        let report = match self {
            Self::Load(args) => &args.change.report,
            Self::Rebuild(args) => &args.change.report,
            Self::Restore(args) => &args.report,
            Self::Verify(args) => &args.report,
            Self::Inspect(args) => &args.report,
            _ => return false,
        };
        report.format == ReportFormat::Json
    }
}

impl Load {
    pub fn destination(&self) -> Destination {
        let mut destination = self.database.destination();
        destination.to = self.to;
        destination
    }

    pub fn options(&self, monitor: &Monitor) -> Result<LoadOptions> {
        Ok(LoadOptions {
            mode: match self {
                Self { append: true, .. } => Mode::Append,
                Self { sync: true, .. } => Mode::Sync,
                Self { replace: true, .. } => Mode::Replace,
                _ => Mode::Merge,
            },
            patch: self.patch,
            as_of: self.as_of.clone(),
            snapshots: self.snapshots,
            repair: self.repair,
            wait: Some(self.database.wait),
            dry_run: self.change.dry_run,
            allow_removal: self.change.allow_removal,
            allow_unmatched: self.change.allow_unmatched,
            ..self.source.options(&self.work, monitor)?
        })
    }
}

impl Rebuild {
    pub fn options(&self, monitor: &Monitor) -> Result<LoadOptions> {
        Ok(LoadOptions {
            dry_run: self.change.dry_run,
            allow_removal: self.change.allow_removal,
            allow_unmatched: self.change.allow_unmatched,
            threads: self.work.threads,
            monitor: monitor.clone(),
            ..self.given.options()?
        })
    }
}

impl Restore {
    pub fn options(&self, monitor: &Monitor) -> RestoreOptions {
        RestoreOptions {
            table: self.table.clone(),
            dry_run: self.dry_run,
            threads: self.work.threads,
            monitor: monitor.clone(),
        }
    }
}

impl Verify {
    pub fn options(&self, monitor: &Monitor) -> Result<LoadOptions> {
        Ok(LoadOptions {
            patch: self.patch,
            wait: Some(self.database.wait),
            ..self.source.options(&self.work, monitor)?
        })
    }
}

impl Export {
    pub fn options(&self, monitor: &Monitor) -> ExportOptions {
        ExportOptions {
            table: self.table.clone(),
            as_of: self.as_of.clone(),
            salvage: self.salvage,
            monitor: monitor.clone(),
        }
    }
}

impl Inspect {
    /// Does what `--rules-out` asks.
    pub fn write_rules(&self, inspection: &Inspection, options: &LoadOptions) -> Result<()> {
        let rules = inspection.rules.as_ref().unwrap_or(&options.rules);
        match &self.rules_out {
            Some(file) => rules_file::write(file, inspection, rules),
            None => Ok(()),
        }
    }
}

impl Flatten {
    pub fn naming(&self) -> FlatNaming {
        FlatNaming {
            prefix: self.prefix.clone().unwrap_or_default(),
            separator: self.separator.clone(),
            leaf_names: self.leaf_names,
            unwind: self.unwind.clone(),
            join_lists: self.join_lists.clone(),
        }
    }
}

impl NoDatabaseArgs {
    pub fn options(&self, monitor: &Monitor) -> Result<LoadOptions> {
        Ok(LoadOptions {
            wait: self.wait,
            ..self.source.options(&self.work, monitor)?
        })
    }
}
