//! Extends a plan by the documents that are to be written, surveying them again where that is needed.

use super::chunk::TextChunk;
use super::feed::Feed;
use super::shredding::Wanted;
use crate::base::error::{Error, Result};
use crate::reconcile::{Incoming, IncomingId};
use crate::schema::inferrer::Inference;
use crate::schema::plan::{Limits, Plan};
use crate::schema::survey::{Aim, Survey, Surveyor};

impl Feed<'_> {
    /// `survey` is given if it covers the wanted documents, and no other that would change the plan.
    pub fn infer(
        &self,
        plan: &Plan,
        survey: Option<&Survey>,
        incoming: &Incoming,
        is_wanted: &dyn Fn(IncomingId) -> bool,
        limits: &Limits,
    ) -> Result<Inference> {
        let inferred = match survey {
            Some(survey) => plan.infer(survey, limits),
            None => plan.infer(
                &self.survey_again(plan, Survey::new(plan), incoming, is_wanted)?,
                limits,
            ),
        };
        if let Ok(inference) = inferred {
            return Ok(inference);
        }
        let survey = self.survey_again(
            plan,
            Survey::new(plan).with_every_key(),
            incoming,
            is_wanted,
        )?;
        plan.infer(&survey, limits)
            .map_err(|error| Error::internal("a survey lacks keys").caused_by(error))
    }

    pub fn survey_again(
        &self,
        plan: &Plan,
        mut survey: Survey,
        incoming: &Incoming,
        is_wanted: &dyn Fn(IncomingId) -> bool,
    ) -> Result<Survey> {
        let jobs = self.jobs;
        let observe = |surveyor: &mut Surveyor, chunk: &mut TextChunk<Wanted>| {
            for (text, wanted) in chunk.documents() {
                let job = &jobs[wanted.source];
                surveyor
                    .observe(text, None)
                    .map_err(|error| error.at(&job.label, incoming.lines[wanted.arrival], None))?;
            }
            surveyor.take_identities();
            Ok(())
        };
        let start = || Surveyor::new(plan, survey.clone()).with_aim(Aim::Survey);
        for surveyor in self.revisit(
            incoming,
            |arrival| is_wanted(arrival).then_some(0),
            start,
            observe,
            Ok,
        )? {
            survey.merge(surveyor.finish());
        }
        Ok(survey)
    }
}
