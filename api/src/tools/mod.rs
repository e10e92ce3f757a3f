//! The questions as a model's tools, for MCP and for `backstory ask`.

mod route;
mod table;

use backstory_query::{Door, Error, Kind, Question, Request, Result, question};
use serde_json::{Map, Value, json};

use crate::params;
pub(crate) use route::no_such_route;
pub use table::TOOLS;

pub struct Tool {
    pub name: &'static str,
    pub description: &'static str,
    /// What a model is told of. A question takes its other parameters too.
    pub(crate) fields: &'static [Field],
    pub(crate) action: Action,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Action {
    /// Asks the question of the tool's name.
    Ask,
    /// Asks the question that `path` names.
    Get,
    /// Runs the subcommand of the tool's name.
    Record,
}

pub(crate) struct Field {
    pub name: &'static str,
    /// Shorter than the parameter's own help: a model reads it in every turn.
    help: &'static str,
    pub is_number: bool,
    pub is_required: bool,
    pub is_positional: bool,
    /// It has a meaning only where the server may run a client's code.
    pub needs_exec: bool,
}

pub fn find(name: &str) -> Option<&'static Tool> {
    TOOLS.iter().find(|tool| tool.name == name)
}

impl Tool {
    pub fn is_read_only(&self) -> bool {
        self.action != Action::Record && !question(self.name).is_some_and(Question::writes)
    }

    /// The JSON Schema of its arguments.
    pub fn input_schema(&self) -> Map<String, Value> {
        self.schema(false)
    }

    pub(crate) fn schema(&self, allows_exec: bool) -> Map<String, Value> {
        let fields = || self.fields.iter().filter(|field| allows_exec || !field.needs_exec);
        let properties: Map<_, _> = fields().map(|field| (field.name.into(), self.property(field))).collect();
        let required: Vec<_> = fields().filter(|field| field.is_required).map(|field| field.name).collect();
        let mut schema =
            Map::from_iter([("type".into(), "object".into()), ("properties".into(), properties.into())]);
        if !required.is_empty() {
            schema.insert("required".into(), required.into());
        }
        schema
    }

    fn property(&self, field: &Field) -> Value {
        let mut property = json!({"type": if field.is_number { "integer" } else { "string" }});
        let param = question(self.name).and_then(|question| question.param(field.name));
        if let Some(Kind::Choice(choices)) = param.map(|param| param.kind) {
            property["enum"] = choices.into();
        }
        if !field.help.is_empty() {
            property["description"] = field.help.into();
        }
        property
    }

    /// The question that a call of this tool asks.
    pub fn request(&self, arguments: &Map<String, Value>) -> Result<Request> {
        let params = params::from_object(arguments)?;
        match (self.action, question(self.name)) {
            (Action::Ask, Some(question)) => Request::new(question, Door::Mcp, params),
            (Action::Get, _) => route::request(params),
            _ => Err(Error::bad_request(
                format!("`{}` records, which is not allowed here.", self.name),
                "Ask about the runs that exist: GET /runs",
            )),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tool_describes_its_question_truly() {
        for tool in TOOLS.iter().filter(|tool| tool.action == Action::Ask) {
            let question = question(tool.name).unwrap();
            for field in tool.fields {
                let param = question.param(field.name).unwrap();
                assert_eq!(field.is_number, matches!(param.kind, Kind::Number { .. }), "{}", field.name);
            }
            for param in question.params().filter(|param| param.required) {
                assert!(tool.fields.iter().any(|field| field.name == param.name && field.is_required));
            }
        }
    }

    #[test]
    fn every_question_has_a_tool_or_is_listed_by_get() {
        let listed = find("get").unwrap().description.replace("/ID", "/{id}");
        for question in backstory_query::QUESTIONS {
            assert!(find(question.name).is_some() || listed.contains(question.route), "{}", question.name);
        }
    }
}
