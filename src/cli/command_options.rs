//! Each command's flags as the library's options.

use denest::{Destination, ExportOptions, LoadOptions, Mode, Monitor, Result};

use super::args::{Command, Export, Load, NoDatabaseArgs, Rebuild, ReportFormat, Verify};
use super::options::load_options;
use super::rule_flags::AllRules;

impl Command {
    /// Whether `--format json` was given to a command that may ask.
    pub fn reports_as_json(&self) -> bool {
        let report = match self {
            Self::Load(Load { change, .. }) | Self::Rebuild(Rebuild { change, .. }) => {
                &change.report
            }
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
        let modes = [
            (self.append, Mode::Append),
            (self.sync, Mode::Sync),
            (self.replace, Mode::Replace),
        ];
        Ok(LoadOptions {
            mode: modes
                .into_iter()
                .find_map(|(is_given, mode)| is_given.then_some(mode))
                .unwrap_or_default(),
            repair: self.repair,
            wait: Some(self.database.wait),
            tidy: self.rules.tidy,
            dry_run: self.change.dry_run,
            allow_removal: self.change.allow_removal,
            allow_unmatched: self.change.allow_unmatched,
            ..load_options(&self.source, &self.read, &self.work, monitor)?
        })
    }
}

impl Rebuild {
    pub fn options(&self, monitor: &Monitor) -> Result<LoadOptions> {
        Ok(LoadOptions {
            rules: self.given.read()?,
            tidy: self.rules.tidy,
            dry_run: self.change.dry_run,
            allow_removal: self.change.allow_removal,
            allow_unmatched: self.change.allow_unmatched,
            threads: self.work.threads,
            monitor: monitor.clone(),
            ..LoadOptions::default()
        })
    }
}

impl Verify {
    pub fn options(&self, monitor: &Monitor) -> Result<LoadOptions> {
        Ok(LoadOptions {
            wait: Some(self.database.wait),
            ..load_options(&self.source, &self.read, &self.work, monitor)?
        })
    }
}

impl Export {
    pub fn options(&self, monitor: &Monitor) -> ExportOptions {
        ExportOptions {
            table: self.table.clone(),
            as_of: self.as_of,
            salvage: self.salvage,
            monitor: monitor.clone(),
        }
    }
}

impl NoDatabaseArgs {
    pub fn options(&self, monitor: &Monitor) -> Result<LoadOptions> {
        Ok(LoadOptions {
            wait: self.wait,
            ..load_options(&self.source, &self.read, &self.work, monitor)?
        })
    }

    pub fn options_with(&self, flags: &AllRules, monitor: &Monitor) -> Result<LoadOptions> {
        Ok(LoadOptions {
            tidy: flags.tidy,
            ..self.options(monitor)?
        })
    }
}
