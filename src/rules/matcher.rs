//! Follows many path patterns at once while a walk descends, one key at a time.

use super::path::{Path, Step};

/// How far each pattern that can still match has come: (pattern, steps taken).
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Progress(Vec<(usize, usize)>);

impl Progress {
    /// Whether no pattern can match here or below.
    pub fn is_dead(&self) -> bool {
        self.0.is_empty()
    }
}

/// Path patterns, each with what to do where it matches.
#[derive(Clone, Debug)]
pub struct Matcher<A> {
    patterns: Vec<(Path, A)>,
}

impl<A> Matcher<A> {
    pub fn new(patterns: impl IntoIterator<Item = (Path, A)>) -> Self {
        Self {
            patterns: patterns.into_iter().collect(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.patterns.is_empty()
    }

    /// The progress at the document itself.
    pub fn start(&self) -> Progress {
        let mut progress = Progress::default();
        (0..self.patterns.len()).for_each(|pattern| self.reach(pattern, 0, &mut progress));
        progress
    }

    /// The progress one key further down.
    #[inline]
    pub fn step(&self, from: &Progress, key: &[u8]) -> Progress {
        self.step_if(from, |wanted| wanted == key)
    }

    /// The progress below a key that could be any, as a stored map's keys could.
    pub fn step_any(&self, from: &Progress) -> Progress {
        self.step_if(from, |_| true)
    }

    #[inline]
    fn step_if(&self, from: &Progress, is_key: impl Fn(&[u8]) -> bool) -> Progress {
        let mut next = Progress::default();
        for &(pattern, taken) in &from.0 {
            match self.patterns[pattern].0.steps.get(taken) {
                Some(Step::AnyDepth) => self.reach(pattern, taken, &mut next),
                Some(Step::AnyKey) => self.reach(pattern, taken + 1, &mut next),
                Some(Step::Key(wanted)) if is_key(wanted) => {
                    self.reach(pattern, taken + 1, &mut next)
                }
                _ => {}
            }
        }
        next
    }

    fn reach(&self, pattern: usize, mut taken: usize, progress: &mut Progress) {
        while !progress.0.contains(&(pattern, taken)) {
            progress.0.push((pattern, taken));
            if self.patterns[pattern].0.steps.get(taken) != Some(&Step::AnyDepth) {
                break;
            }
            taken += 1;
        }
    }

    /// The patterns that match exactly here.
    #[inline]
    pub fn matches<'a>(&'a self, at: &Progress) -> impl Iterator<Item = &'a (Path, A)> {
        at.0.iter().filter_map(|&(pattern, taken)| {
            Some(&self.patterns[pattern]).filter(|(path, _)| path.steps.len() == taken)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_match_the_paths_they_describe() {
        for (pattern, path, expected) in [
            (".", "", true),
            ("a.b", "a b", true),
            ("a.b", "a", false),
            ("a.b", "a b c", false),
            ("*.b", "x b", true),
            ("*", "", false),
            ("**", "", true),
            ("**.b", "b", true),
            ("**.b", "b x b", true),
            ("a.**.**.c", "a x y c", true),
            ("**.b", "b x", false),
        ] {
            let matcher = Matcher::new([(pattern.parse().unwrap(), ())]);
            let end = path
                .split_whitespace()
                .fold(matcher.start(), |at, key| matcher.step(&at, key.as_bytes()));
            assert_eq!(
                matcher.matches(&end).count() == 1,
                expected,
                "{pattern} at {path}"
            );
        }
    }
}
