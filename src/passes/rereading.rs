//! Reads the texts of some documents again.

use super::feed::Feed;
use crate::base::error::Result;
use crate::reconcile::{Incoming, IncomingId};

impl Feed<'_> {
    /// Visits the wanted documents in input order. A source that has none is not read.
    pub fn each_text(
        &self,
        incoming: &Incoming,
        is_wanted: impl Fn(IncomingId) -> bool,
        mut visit: impl FnMut(IncomingId, &[u8]) -> Result<()>,
    ) -> Result<()> {
        let mut sources = Vec::from_iter(incoming.sources.indices());
        sources.retain(|&source| incoming.good(source).any(&is_wanted));
        let sizes = sources.iter().map(|&source| self.reader.size(source));
        self.monitor.begin_reading("collecting", sizes.sum());
        let repeat_of = |arrival| is_wanted(arrival).then_some(0);
        for source in sources {
            self.read_again(incoming, source, &repeat_of, &mut |text, wanted| {
                self.monitor.check()?;
                visit(wanted.arrival, text)
            })?;
        }
        Ok(())
    }
}
