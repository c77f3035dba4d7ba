//! Extends a plan by the documents that are to be written, surveying them again where that is needed.

use super::chunk::DocumentChunk;
use super::feed::Feed;
use super::shredding::Wanted;
use crate::base::error::{Error, Result};
use crate::reconcile::{Incoming, IncomingId};
use crate::schema::inferrer::{Inference, NeedsEveryKey};
use crate::schema::plan::{Limits, Plan};
use crate::schema::survey::{Aim, Survey, Surveyor};

/// Runs `attempt`, which surveys from `start` and decides. Where that needs every key, it is run again.
pub fn retry_with_every_key<T>(
    start: Survey,
    mut attempt: impl FnMut(Survey) -> Result<Result<T, NeedsEveryKey>>,
) -> Result<T> {
    if let Ok(decision) = attempt(start.clone())? {
        return Ok(decision);
    }
    attempt(start.with_every_key())?
        .map_err(|error| Error::internal("a survey of every key lacks some").caused_by(error))
}

impl Feed<'_> {
    /// `survey` is given if it covers the wanted documents, and no other that would change the plan.
    pub fn infer(
        &self,
        plan: &Plan,
        mut survey: Option<&Survey>,
        incoming: &Incoming,
        is_wanted: &dyn Fn(IncomingId) -> bool,
        limits: &Limits,
    ) -> Result<Inference> {
        retry_with_every_key(Survey::new(plan), |start| {
            if let Some(survey) = survey.take() {
                return Ok(plan.infer(survey, limits));
            }
            let survey = self.survey_again(plan, start, incoming, is_wanted)?;
            Ok(plan.infer(&survey, limits))
        })
    }

    pub fn survey_again(
        &self,
        plan: &Plan,
        mut survey: Survey,
        incoming: &Incoming,
        is_wanted: &dyn Fn(IncomingId) -> bool,
    ) -> Result<Survey> {
        let jobs = self.jobs;
        let observe = |surveyor: &mut Surveyor, chunk: &mut DocumentChunk<Wanted>| {
            chunk.try_for_each(|json, wanted| {
                let job = &jobs[wanted.source];
                let observed = surveyor.observe_text(json, None).map(drop);
                observed.map_err(|error| error.at(&job.label, incoming.lines[wanted.arrival], None))
            })?;
            surveyor.take_identities();
            Ok(())
        };
        let start = || Surveyor::new(plan, survey.clone()).with_aim(Aim::Survey);
        let repeat_of = |arrival| is_wanted(arrival).then_some(0);
        for surveyor in self.revisit(incoming, repeat_of, start, observe, Ok)? {
            survey.merge(surveyor.finish());
        }
        Ok(survey)
    }
}
