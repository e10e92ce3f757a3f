//! The tools that the model may call: those of the MCP server that only read.

use backstory_api::tools::{self, TOOLS, Tool};
use backstory_query::{Door, Error, LEAST_BUDGET, Result};
use backstory_store::Store;
use serde_json::Value;

use super::draft::{ANSWER, answer_tool};
use super::turn::Call;
use crate::chat::{self, Arguments, Secrets};

pub(super) struct Tools<'a> {
    pub store: &'a Store,
    /// The run to ask when a call names none.
    pub run: &'a str,
    pub hypothesis: Option<&'a str>,
    /// The tokens in one result.
    pub budget: u64,
}

fn offered() -> impl Iterator<Item = &'static Tool> {
    TOOLS.iter().filter(|tool| tool.is_read_only())
}

pub(super) fn definitions() -> Vec<Value> {
    offered().map(chat::tool).chain([answer_tool()]).collect()
}

impl Tools<'_> {
    pub fn halve_budget(&mut self) {
        self.budget = (self.budget / 2).max(LEAST_BUDGET);
    }

    /// The result, or an error that the model can act on. `secrets` learns of the runs that it is about.
    pub fn call(&self, call: &Call, secrets: &mut Secrets) -> String {
        let result = match &call.arguments {
            Ok(arguments) => self.ask(&call.name, arguments.clone(), secrets),
            Err(why) => Err(Error::bad_request(
                format!("The arguments of `{}` cannot be read: {why}.", call.name),
                "Call it again with one JSON object.",
            )),
        };
        result.unwrap_or_else(|error| error.text_for(Door::Mcp))
    }

    pub fn ask(&self, name: &str, mut arguments: Arguments, secrets: &mut Secrets) -> Result<String> {
        let tool = tools::find(name).filter(|tool| tool.is_read_only()).ok_or_else(|| {
            let names: Vec<_> = offered().map(|tool| tool.name).chain([ANSWER]).collect();
            Error::bad_request(
                format!("There is no tool `{name}`."),
                format!("The tools are {}.", names.join(", ")),
            )
        })?;
        arguments.extend([("budget".to_owned(), self.budget.into()), ("format".to_owned(), "text".into())]);
        arguments.extend(self.hypothesis.map(|it| ("hypothesis".to_owned(), it.into())));
        let request = tool.request(&arguments)?.or_run(Some(self.run.to_owned()));
        // It quotes runs that are gone, whose secrets can no longer be learnt.
        if request.question().name == "journal" {
            return Err(Error::bad_request("The journal is not available here.", "Ask the recording."));
        }
        request.given().try_for_each(|(_, value)| secrets.learn(value))?;
        let reply = request.answer(self.store)?;
        secrets.learn(&reply)?;
        Ok(reply)
    }
}
