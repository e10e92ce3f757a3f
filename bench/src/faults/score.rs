//! Where the brief, and the baselines, place a faulty function.

use std::fmt;

use anyhow::{Context, Result};
use backstory_store::Recording;
use backstory_store::model::TestId;
use serde_json::Value;

use super::mutation::Named;

pub const TOP: usize = 5;

pub struct Score {
    /// Among the suspects, from 1.
    rank: Option<usize>,
    /// Among the functions that the same test called, the one that was last called being 1.
    recency: Option<usize>,
    /// How many of the package's functions that test called.
    called: usize,
}

impl Score {
    pub fn of(brief: &Value, run: &Recording, faulty: &Named, code: &str) -> Result<Self> {
        let suspects = brief["suspects"].as_array().context("the brief has no suspects")?;
        let rank =
            suspects.iter().position(|it| it["function"] == *faulty.name && it["file"] == *faulty.file);
        let test = brief["failure"]["test_id"].as_str().and_then(|id| id.rsplit_once("-t")?.1.parse().ok());
        let test = TestId(test.context("the brief names no test")?);

        let mut paths: Vec<_> = run.path_counts()?.iter().filter(|path| path.test == Some(test)).collect();
        paths.sort_by_key(|path| path.last);
        let mut called = Vec::new();
        for path in paths.into_iter().rev() {
            called.extend(Named::of(run, path.function, code)?.filter(|function| !called.contains(function)));
        }
        let recency = called.iter().position(|function| function == faulty);
        Ok(Self { rank: rank.map(|at| at + 1), recency: recency.map(|at| at + 1), called: called.len() })
    }

    pub fn is_within(&self, first: usize) -> bool {
        self.rank.is_some_and(|rank| rank <= first)
    }

    pub fn is_recent(&self) -> bool {
        self.recency.is_some_and(|recency| recency <= TOP)
    }

    /// That a random choice among the functions called holds the fault.
    pub fn chance(&self) -> f64 {
        self.recency.map_or(0.0, |_| (TOP as f64 / self.called as f64).min(1.0))
    }
}

impl fmt::Display for Score {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place = |place: Option<usize>| place.map_or("none".to_owned(), |place| place.to_string());
        write!(formatter, "rank {}, by recency {}, of {}", place(self.rank), place(self.recency), self.called)
    }
}
