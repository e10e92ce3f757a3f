//! A session that loads no probes: commands run, and nothing is recorded.
#![allow(dead_code)]

use std::ffi::OsString;
use std::sync::Arc;

use backstory_store::RunWriter;

use crate::{Error, Settings};

pub struct Session(RunWriter);

#[derive(Clone)]
pub struct Monitor;

#[derive(Default)]
pub struct Progress {
    pub steps: u64,
    pub decoded: u64,
    pub backlog_bytes: u64,
}

impl Monitor {
    pub fn progress(&self) -> Progress {
        Progress::default()
    }
}

impl Session {
    pub fn start(
        _: Arc<Settings>,
        writer: RunWriter,
        _: Box<dyn Fn(u32) + Send + Sync>,
    ) -> Result<Self, Error> {
        Ok(Self(writer))
    }

    pub fn environment(&self) -> Vec<(OsString, OsString)> {
        Vec::new()
    }

    pub fn monitor(&self) -> Monitor {
        Monitor
    }

    pub fn finish(self) -> RunWriter {
        self.0
    }
}
