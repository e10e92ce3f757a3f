//! `backstory doctor`.

use std::io::Write;
use std::process::ExitCode;

pub fn run() -> ExitCode {
    let backstory = std::env::current_exe().unwrap_or_else(|_| "backstory".into());
    let checks = backstory_recorder::doctor::examine(&backstory);
    let mut stdout = std::io::stdout();
    let was_written = checks.iter().all(|check| writeln!(stdout, "{check}").is_ok());
    if was_written && checks.iter().all(|check| check.finding.is_ok()) {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}
