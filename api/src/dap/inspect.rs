//! What a client looks at while it is stopped: threads, stacks, variables and expressions.

use std::rc::Rc;

use backstory_query::seek::Rules;
use backstory_query::{Error, Result, clip};
use backstory_store::model::ThreadId;
use backstory_store::printable;
use serde::Deserialize;
use serde_json::{Value, json};

use super::breakpoints::data_id;
use super::client::{Conventions, sentences, without_nulls};
use super::handles::{Handle, stale};
use super::replay::{Place, Stop};
use super::session::{Debuggee, Reply};
use super::tree::Part;

/// Of a row's text. Its parts, or an evaluation, show the rest.
const ROW_BYTES: usize = 1_000;
const MOST_THREADS: usize = 1_000;

/// The arguments of all these requests.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Arguments {
    pub thread_id: Option<u32>,
    pub frame_id: Option<usize>,
    pub target_id: Option<usize>,
    variables_reference: Option<usize>,
    #[serde(alias = "startFrame")]
    start: Option<usize>,
    #[serde(alias = "levels")]
    count: Option<usize>,
    filter: Option<String>,
    #[serde(alias = "name")]
    expression: String,
    context: Option<String>,
}

impl Arguments {
    fn page(&self) -> (usize, usize) {
        (self.start.unwrap_or(0), self.count.filter(|&count| count > 0).unwrap_or(usize::MAX))
    }
}

/// Some clients take 0 for no thread.
pub fn thread_id(thread: ThreadId) -> u32 {
    thread.0 + 1
}

impl Debuggee {
    /// The current one, the others of its test, and those of its process that belong to no test.
    pub fn threads(&self) -> Result<Value> {
        let (recording, current) = (&self.replay.recording, self.halt.stop.place.thread);
        let all = recording.threads()?;
        let own = all.get(current.0 as usize).ok_or_else(stale)?;
        let mut threads = Vec::new();
        for (id, thread) in (0..).map(ThreadId).zip(all) {
            let is_near = thread.test == own.test || thread.test.is_none() && thread.process == own.process;
            if id == current
                || is_near && threads.len() < MOST_THREADS && !recording.lines_run(id)?.is_empty()
            {
                let test = thread.test.map(|test| recording.tests().map(|all| &all[test.0 as usize].name));
                let mut name = match test.transpose()? {
                    Some(test) if *test != thread.name => format!("{} in {test}", thread.name),
                    _ => thread.name.clone(),
                };
                if thread.process != own.process {
                    name += &format!(" (process {})", recording.processes()?[thread.process.0 as usize].pid);
                }
                threads.push(json!({"id": thread_id(id), "name": printable(&name)}));
            }
        }
        Ok(json!({ "threads": threads }))
    }

    /// Where a thread is at the time of the current stop.
    pub fn stop_of(&self, thread: Option<u32>) -> Result<Rc<Stop>> {
        let now = &self.halt.stop;
        match thread.filter(|&thread| thread != thread_id(now.place.thread)) {
            None => Ok(now.clone()),
            Some(id) if (1..=self.replay.recording.threads()?.len()).contains(&(id as usize)) => {
                self.replay.of_thread(ThreadId(id - 1), now.place.time).map(Rc::new)
            }
            Some(id) => Err(Error::bad_request(format!("There is no thread {id}."), "")),
        }
    }

    /// Without a number, the current stop.
    pub fn frame(&self, number: Option<usize>) -> Result<Rc<Place>> {
        match number.map(|number| self.handles.get(number)).transpose()? {
            None => Ok(Rc::new(self.halt.stop.place.clone())),
            Some(Handle::Frame(place)) => Ok(place),
            Some(_) => Err(stale()),
        }
    }

    pub fn stack_trace(&mut self, arguments: Arguments, conventions: Conventions) -> Result<Value> {
        let (top, (start, count)) = (self.stop_of(arguments.thread_id)?, arguments.page());
        let total = 1 + top.stack.len() + top.more_stack;
        let mut places: Vec<_> = [&top.place].into_iter().chain(&top.stack).cloned().collect();
        while places.len() < total.min(start.saturating_add(count)) {
            let deeper = self.replay.at(places[places.len() - 1].position())?.stack;
            if deeper.is_empty() {
                break;
            }
            places.extend(deeper);
        }
        let now = self.halt.stop.place.time;
        let mut frames = Vec::new();
        for (depth, place) in places.into_iter().enumerate().skip(start).take(count) {
            let state = match depth {
                _ if place.in_gap => " (steps not kept)",
                0 if place.time > now => " (not begun yet)",
                0 if place.time < now && place.is_end() => " (ended)",
                _ => "",
            };
            frames.push(json!({
                "name": format!("{}{state}", printable(&place.function)),
                "source": self.replay.sources.describe(&place.file, conventions)?,
                "line": conventions.line_out(place.line), "column": conventions.first_column(),
                "id": self.handles.add(Handle::Frame(Rc::new(place))),
            }));
        }
        Ok(json!({"stackFrames": frames, "totalFrames": total}))
    }

    pub fn scopes(&mut self, arguments: Arguments) -> Result<Value> {
        let place = self.frame(arguments.frame_id)?;
        let is_current = place.position() == self.halt.stop.place.position();
        let stop =
            if is_current { self.halt.stop.clone() } else { Rc::new(self.replay.at(place.position())?) };
        let (mut locals, mut globals) = (Vec::new(), Vec::new());
        locals.extend(self.halt.returned.clone().filter(|_| is_current));
        match stop.outcome.as_ref().map(|outcome| (outcome.kind.as_str(), &outcome.value)) {
            Some(("return", Some(value))) => {
                locals.push(Part::new("return", value, Some("return".to_owned())))
            }
            Some((_, Some(value))) => locals.push(Part::new("(raised)", value, None)),
            _ => locals.extend(stop.raised.as_ref().map(|value| Part::new("(raised)", value, None))),
        }
        for variable in &stop.variables {
            let part = Part::new(&variable.name, &variable.value, Some(variable.name.clone()));
            if variable.role == "global" { &mut globals } else { &mut locals }.push(part);
        }

        // What a person needs to pass the stop on, and to know what it lacks.
        let mut about = vec![Part::remark("frame", place.frame.clone()), Part::remark("step", place.step())];
        about.extend(stop.test.clone().map(|test| Part::remark("test", test)));
        about.extend(stop.outcome.as_ref().map(|outcome| Part::remark("outcome", outcome.kind.clone())));
        about.extend(
            (!stop.changed.is_empty()).then(|| Part::remark("just changed", stop.changed.join(", "))),
        );
        about.extend(stop.left_out.clone().map(|what| Part::remark("left out", what)));
        let gaps = stop.gaps.iter().zip(1..);
        about.extend(
            gaps.map(|(it, n)| Part::remark(&format!("gap {n}"), format!("{} {}", it.detail, it.hint))),
        );

        let all =
            [("Locals", Some("locals"), locals), ("Globals", None, globals), ("Recording", None, about)];
        let shown = all.into_iter().filter(|(_, hint, parts)| hint.is_some() || !parts.is_empty());
        let scopes = shown.map(|(name, hint, parts)| {
            without_nulls(json!({
                "name": name, "presentationHint": hint, "expensive": false, "namedVariables": parts.len(),
                "variablesReference": self.handles.add(Handle::Scope(place.clone(), parts.into())),
            }))
        });
        Ok(json!({ "scopes": scopes.collect::<Vec<_>>() }))
    }

    fn parts(&self, reference: usize) -> Result<(Rc<Place>, Rc<[Part]>)> {
        match self.handles.get(reference)? {
            Handle::Scope(place, parts) => Ok((place, parts)),
            Handle::Value(place, mut part) => {
                if let Some(path) = part.path.as_ref().filter(|_| part.value.is_shortened()) {
                    part.value = self.replay.evaluate(&place, path)?;
                }
                Ok((place, part.parts().into()))
            }
            _ => Err(stale()),
        }
    }

    /// What a variable and the result of an evaluation have in common.
    fn opener(&mut self, place: &Rc<Place>, part: &Part) -> Value {
        let parts = part.parts();
        let indexed = parts.iter().filter(|part| part.is_indexed).count();
        let handle =
            part.value.has_parts().then(|| self.handles.add(Handle::Value(place.clone(), part.clone())));
        json!({
            "type": Some(printable(&part.value.type_name)).filter(|name| !name.is_empty()),
            "presentationHint": {"attributes": ["readOnly"]},
            "variablesReference": handle.unwrap_or(0),
            "indexedVariables": (indexed > 0).then_some(indexed),
            "namedVariables": (indexed > 0).then_some(parts.len() - indexed),
        })
    }

    pub fn variables(&mut self, arguments: Arguments) -> Result<Value> {
        let ((place, parts), (start, count)) =
            (self.parts(arguments.variables_reference.unwrap_or(0))?, arguments.page());
        let is_wanted =
            |part: &&Part| arguments.filter.as_deref().is_none_or(|it| part.is_indexed == (it == "indexed"));
        let variables = parts.iter().filter(is_wanted).skip(start).take(count).map(|part| {
            let mut variable = self.opener(&place, part);
            variable["name"] = printable(&part.name).into();
            variable["value"] = printable(&clip(&part.value.text(), ROW_BYTES)).into();
            variable["evaluateName"] = part.path.clone().into();
            without_nulls(variable)
        });
        Ok(json!({ "variables": variables.collect::<Vec<_>>() }))
    }

    pub fn evaluate(&mut self, arguments: Arguments) -> Result<Reply> {
        let (place, expression) = (self.frame(arguments.frame_id)?, arguments.expression.trim());
        let value = match self.replay.evaluate(&place, expression) {
            Ok(value) => value,
            // A variable comes first, since many are named like questions.
            Err(error) if arguments.context.as_deref() == Some("repl") => {
                let (text, motion) = self.command(&place, expression).unwrap_or(Err(error))?;
                return Ok((json!({"result": text.trim_end(), "variablesReference": 0}), motion));
            }
            Err(error) => return Err(error),
        };
        let mut result = self.opener(&place, &Part::new(expression, &value, Some(expression.to_owned())));
        result["result"] = value.text().into();
        Ok((without_nulls(result), None))
    }

    pub fn data_breakpoint_info(&self, arguments: Arguments) -> Result<Value> {
        let (place, path) = match arguments.variables_reference.filter(|&reference| reference > 0) {
            Some(reference) => {
                let (place, parts) = self.parts(reference)?;
                let part = parts.iter().find(|part| printable(&part.name) == arguments.expression);
                (place, part.and_then(|part| part.path.clone()))
            }
            None => (self.frame(arguments.frame_id)?, Some(arguments.expression)),
        };
        let path = path.ok_or_else(|| Error::bad_request("No expression names it.", "Watch what holds it."));
        let checked = |path: String| {
            self.replay.seeker.at_changes(place.position(), &path, &Rules::default()).map(|_| path)
        };
        Ok(match path.and_then(checked) {
            Ok(path) => json!({
                "dataId": data_id(&place, &path), "description": printable(&format!("{path} of {}", place.frame)),
                "accessTypes": ["write"], "canPersist": false,
            }),
            Err(error) => json!({"dataId": null, "description": sentences(&error)}),
        })
    }
}
