//! The run's processes, threads and tests, and which belongs to which.

use backstory_store::RunWriter;
use backstory_store::model::{Process, Test, TestId, TestStatus, Thread};
use foldhash::HashMap;
use nix::sys::signal::Signal;

use super::backlog::Leg;
use super::examples::Examples;
use super::results::{Known, key};
use crate::native::doctests::Example;
use crate::python::is_fork_server;
use crate::runners::{Report, Verdict};
use crate::session::control::Started;

#[derive(Default)]
pub struct Roster {
    processes: Vec<Known>,
    latest_by_pid: HashMap<u32, u32>,
    /// By a ring's serial: each leg, with the step from which it holds.
    legs: HashMap<u32, Vec<(u64, Leg)>>,
    /// By a ring's serial: the last of its steps that has been read.
    last_read: HashMap<u32, u64>,
    serial_by_thread: HashMap<(u32, u32), u32>,
    examples: Examples,
    /// Counts the results, so that what waits for one knows when to look again.
    pub results: u64,
}

/// What a ring's header says of its thread.
pub struct Identity {
    pub process: u32,
    pub tid: u32,
    pub serial: u32,
    pub ancestor: u32,
    pub name: String,
}

fn describe(status: i32) -> String {
    match status & 0x7f {
        0 => format!("exit {}", status >> 8 & 0xff),
        number => Signal::try_from(number)
            .map_or_else(|_| format!("signal {number}"), |signal| signal.as_str().into()),
    }
}

impl Roster {
    pub fn add_process(&mut self, mut started: Started) {
        // A fork server outlives the test that started it, and serves the later ones too.
        let server = started.parent.and_then(|(parent, _)| self.processes.get(parent as usize));
        if let Some(server) = server.filter(|it| !it.started.is_fork && is_fork_server(&it.started.arguments))
        {
            started.parent = server.started.parent.or(started.parent);
        }
        // The same pid again is an `exec`, which ends all that the process was.
        if let Some(earlier) = self.latest_by_pid.insert(started.pid, self.processes.len() as u32) {
            self.processes[earlier as usize].has_ended = true;
        }
        let (row, has_ended, ending, report, tests, run_as) = Default::default();
        self.processes.push(Known {
            started,
            is_part_of_a_test: false,
            row,
            has_ended,
            ending,
            report,
            tests,
            run_as,
        });
        self.note_example(self.processes.len() as u32 - 1);
    }

    fn note_example(&mut self, process: u32) -> Option<()> {
        match self.processes[process as usize].started.example.as_ref()? {
            Example::Compiled(build) => {
                let is_rustdoc = |process: u32| self.processes[process as usize].suite() == "doctests";
                let (rustdoc, thread, _) =
                    self.ancestors(process).find(|(parent, ..)| is_rustdoc(*parent))?;
                self.examples.add(build.clone(), rustdoc, thread);
            }
            Example::Run(program) => self.examples.get(program)?.process = Some(process),
            Example::Named(_) => {}
        }
        Some(())
    }

    /// The test that this process is, if its runner starts one for each and does not say when.
    fn test_of_process(&mut self, process: u32, writer: &mut RunWriter) -> Option<TestId> {
        match self.processes[process as usize].started.example.clone()? {
            Example::Named(name) => {
                let (runner, ..) = self.ancestors(process).next()?;
                let runner = &mut self.processes[runner as usize];
                (!runner.is_part_of_a_test).then(|| runner.test(&name, writer))
            }
            Example::Run(program) => {
                let example = self.examples.get(&program)?;
                let rustdoc = &mut self.processes[example.rustdoc as usize];
                if example.test.is_none() && !rustdoc.is_part_of_a_test {
                    let key = program.to_string_lossy().into_owned();
                    example.test = Some(rustdoc.add_test(key, &example.working_name(), writer));
                }
                example.test
            }
            Example::Compiled(_) => None,
        }
    }

    /// Gives rustdoc's results to the examples that it ran, once it has no more to say.
    fn name_examples(&mut self, rustdoc: u32, writer: &mut RunWriter) {
        let has_succeeded = |process: u32| self.processes[process as usize].ending == Some(describe(0));
        let (verdicts, named) = self.examples.take_named(rustdoc, has_succeeded);
        let known = &mut self.processes[rustdoc as usize];
        if known.is_part_of_a_test {
            return;
        }
        for (name, example) in named {
            // Its process may have events that are yet to be read.
            let id = *example.test.get_or_insert_with(|| known.test(&name, writer));
            known.tests.insert(key(&name), id);
        }
        known.judge(verdicts, writer);
    }

    pub fn note_ending(&mut self, pid: u32, status: i32) {
        if let Some(known) = self
            .latest_by_pid
            .get(&pid)
            .map(|number| &mut self.processes[*number as usize])
            .filter(|known| known.ending.is_none())
        {
            (known.has_ended, known.ending) = (true, Some(describe(status)));
        }
    }

    pub fn has_ended(&mut self, process: u32, ask_kernel: bool) -> bool {
        self.processes.get_mut(process as usize).is_none_or(|known| {
            let pid = nix::unistd::Pid::from_raw(known.started.pid as i32);
            known.has_ended |=
                ask_kernel && nix::sys::signal::kill(pid, None) == Err(nix::errno::Errno::ESRCH);
            known.has_ended
        })
    }

    pub fn is_main_thread(&self, identity: &Identity) -> bool {
        self.processes.get(identity.process as usize).is_some_and(|known| known.started.pid == identity.tid)
    }

    fn ancestors(&self, process: u32) -> impl Iterator<Item = (u32, Option<u32>, u64)> + '_ {
        let parent = |process: u32| {
            let started = &self.processes.get(process as usize)?.started;
            started.parent.map(|(parent, thread)| (parent, thread, started.step))
        };
        std::iter::successors(parent(process), move |(process, ..)| parent(*process))
    }

    pub fn note_read(&mut self, serial: u32, step: u64) {
        let last = self.last_read.entry(serial).or_default();
        *last = step.max(*last);
    }

    pub fn has_read(&self, serial: u32, step: u64) -> bool {
        self.last_read.get(&serial).is_some_and(|last| *last >= step)
    }

    fn leg_at(&self, serial: u32, step: u64) -> Option<Leg> {
        let legs = self.legs.get(&serial)?;
        legs.iter().rfind(|(from, _)| *from <= step).or(legs.first()).map(|(_, leg)| *leg)
    }

    /// A thread's first leg. It works for the test that started it, or its process.
    pub fn add_thread(&mut self, identity: &Identity, step: u64, writer: &mut RunWriter) -> Option<Leg> {
        let by_process = || {
            self.ancestors(identity.process).find_map(|(process, thread, step)| {
                self.leg_at(*self.serial_by_thread.get(&(process, thread?))?, step)
            })
        };
        let parent = self.leg_at(identity.ancestor, step).or_else(by_process);
        self.processes.get(identity.process as usize)?;
        let example =
            self.is_main_thread(identity).then(|| self.test_of_process(identity.process, writer)).flatten();
        let is_run_as_test = |parent: &Leg| {
            parent.process != identity.process
                && self.processes[parent.process as usize].report.runs_processes()
        };
        let run_as = parent.filter(is_run_as_test).and_then(|parent| parent.test);
        let example = example.or(run_as);
        if example.is_some() {
            self.processes[identity.process as usize].run_as = example;
        }
        if parent.is_some_and(|parent| parent.process != identity.process && parent.test.is_some())
            && example.is_none()
        {
            self.processes[identity.process as usize].is_part_of_a_test = true;
        }
        let parent_row =
            self.ancestors(identity.process).find_map(|(process, ..)| self.processes[process as usize].row);
        let Known { started, row, .. } = self.processes.get_mut(identity.process as usize)?;
        let process = *row.get_or_insert_with(|| {
            let program = started.program.to_string_lossy().into_owned();
            writer.process(Process {
                pid: started.pid,
                parent: parent_row,
                program,
                arguments: started.arguments.clone(),
                ending: None,
            })
        });
        let name = match (started.pid == identity.tid, started.is_fork) {
            (true, true) => format!("fork {}", started.pid),
            (true, false) => "main".into(),
            // An unnamed thread has the first 15 bytes of its parent's name.
            _ if parent.is_some_and(|parent| {
                writer.threads()[parent.thread.0 as usize].name.starts_with(&identity.name)
            }) =>
            {
                format!("thread {}", identity.serial)
            }
            _ => identity.name.clone(),
        };
        let test = example.or(parent.and_then(|parent| parent.test));
        let thread =
            writer.thread(Thread { process, name, test, parent: parent.map(|parent| parent.thread) });
        let leg = Leg { thread, test, process: identity.process, is_main: example.is_some() };
        self.serial_by_thread.insert((identity.process, identity.tid), identity.serial);
        self.legs.insert(identity.serial, vec![(0, leg)]);
        Some(leg)
    }

    /// The thread turns to this test, or to none. `is_unused`: it has done nothing yet.
    pub fn turn_to(
        &mut self,
        identity: &Identity,
        from: Leg,
        name: Option<&str>,
        is_unused: bool,
        step: u64,
        writer: &mut RunWriter,
    ) -> Leg {
        if self.processes[identity.process as usize].is_part_of_a_test {
            return from;
        }
        let test = name.map(|name| self.processes[identity.process as usize].test(name, writer));
        let mut thread = Thread { test, ..writer.threads()[from.thread.0 as usize].clone() };
        if let Some(name) = name.filter(|_| !self.is_main_thread(identity)) {
            thread.name = name.into();
        }
        let thread = if is_unused {
            *writer.thread_mut(from.thread) = thread;
            from.thread
        } else {
            writer.thread(thread)
        };
        let leg = Leg { thread, test, is_main: true, ..from };
        self.legs.entry(identity.serial).or_default().push((if is_unused { 0 } else { step }, leg));
        leg
    }

    /// An executor's thread polls a task that was spawned on another thread in this frame. If that was
    /// for another test, this gives the leg to go on in.
    pub fn lend(
        &mut self,
        identity: &Identity,
        from: Leg,
        spawner: u32,
        frame: u64,
        writer: &mut RunWriter,
    ) -> Option<Leg> {
        let test = self
            .leg_at(spawner, frame)?
            .test
            .filter(|test| Some(*test) != from.test && !(from.is_main && from.test.is_some()));
        let legs = self.legs.get_mut(&identity.serial).filter(|_| test.is_some())?;
        let leg =
            legs.iter().rev().take(64).map(|(_, leg)| *leg).find(|leg| leg.test == test).unwrap_or_else(
                || {
                    let thread =
                        writer.thread(Thread { test, ..writer.threads()[from.thread.0 as usize].clone() });
                    Leg { thread, test, is_main: false, ..from }
                },
            );
        legs.push((frame, leg));
        Some(leg)
    }

    /// Takes what a process's main thread wrote to standard output.
    pub fn hear(&mut self, process: u32, text: &[u8], writer: &mut RunWriter) -> &Report {
        let known = &mut self.processes[process as usize];
        let verdicts = self.examples.hold_back(process, known.report.feed(text));
        self.results += verdicts.len() as u64;
        known.judge(verdicts, writer);
        &known.report
    }

    /// A test that begins after it has had its result is another attempt.
    pub fn allow_again(&mut self, process: u32, name: &str, writer: &RunWriter) {
        let tests = &mut self.processes[process as usize].tests;
        if tests
            .get(&key(name))
            .is_some_and(|id| writer.tests()[id.0 as usize].status != TestStatus::Unfinished)
        {
            tests.remove(&key(name));
        }
    }

    /// Takes a result that a probe has read from the runner's own objects.
    pub fn take_verdict(&mut self, process: u32, text: &[u8], writer: &mut RunWriter) -> Option<()> {
        let text = String::from_utf8_lossy(text);
        let mut parts = text.splitn(3, '\0');
        let status = match parts.next()? {
            "passed" => TestStatus::Passed,
            "skipped" => TestStatus::Skipped,
            _ => TestStatus::Failed,
        };
        let (name, failure) =
            (parts.next()?.to_owned(), Some(parts.next()?.to_owned()).filter(|why| !why.is_empty()));
        let known = &mut self.processes[process as usize];
        // Each of several workers reports a file that cannot be collected.
        let is_told = |test: &Test| test.name == name && test.status == status && test.failure == failure;
        if known.tests.contains_key(&key(&name)) || !writer.tests().iter().any(is_told) {
            known.judge(vec![Verdict { name, status, failure }], writer);
            self.results += 1;
        }
        Some(())
    }

    /// Settles the tests of a process whose last event has been read.
    pub fn conclude(&mut self, process: u32, writer: &mut RunWriter) {
        let Some(known) = self.processes.get_mut(process as usize) else { return };
        let verdicts = self.examples.hold_back(process, known.report.finish());
        known.judge(verdicts, writer);
        self.name_examples(process, writer);
        self.results += 1;
        let known = &self.processes[process as usize];
        for id in known.tests.values().filter(|_| known.report.ended()) {
            // The terse format names only the tests that do not pass.
            let test = writer.test_mut(*id);
            test.status =
                if test.status == TestStatus::Unfinished { TestStatus::Passed } else { test.status };
        }
    }

    /// A parent learns how a process ended only after its last event.
    pub fn write_endings(&self, writer: &mut RunWriter) {
        for known in &self.processes {
            let Some((row, ending)) = known.row.zip(known.ending.as_ref()) else { continue };
            writer.process_mut(row).ending = Some(ending.clone());
            for id in known.tests.values() {
                let test = writer.test_mut(*id);
                if test.status == TestStatus::Unfinished {
                    test.failure = Some(format!("its process ended with {ending}"));
                }
            }
        }
    }
}
