//! A set of a table's rows, as runs of rowids. Rows that were written together make one run.

#[derive(Clone, Debug, Default)]
pub struct Runs(Vec<(i64, i64)>);

impl Runs {
    #[inline]
    pub fn add(&mut self, rowid: i64) {
        match self.0.last_mut() {
            Some((first, last)) if (*first..=last.saturating_add(1)).contains(&rowid) => {
                *last = rowid.max(*last)
            }
            _ => self.0.push((rowid, rowid)),
        }
    }

    pub fn append(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    /// The first and last rowid of each run, in order, with runs that touch joined.
    pub fn into_sorted(self) -> Vec<(i64, i64)> {
        let Self(mut runs) = self;
        runs.sort_unstable();
        runs.dedup_by(|next, run| {
            let is_joined = next.0 <= run.1.saturating_add(1);
            run.1 = if is_joined { run.1.max(next.1) } else { run.1 };
            is_joined
        });
        runs
    }
}
