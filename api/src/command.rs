//! Each question as a subcommand.

use backstory_query::{Door, Kind, Param, QUESTIONS, Question, Request, Result};
use clap::builder::PossibleValuesParser;
use clap::{Arg, ArgAction, ArgMatches, Command};

const JSON: &str = "json";

pub fn subcommands() -> impl Iterator<Item = Command> {
    QUESTIONS.iter().map(|question| subcommand(question))
}

pub(crate) fn subcommand(question: &Question) -> Command {
    let json = Arg::new(JSON).long(JSON).action(ArgAction::SetTrue).conflicts_with("format");
    Command::new(question.name)
        .about(question.summary)
        .args(question.params().map(argument))
        .arg(json.help(format!("Print the JSON that {} gives", question.route)))
}

fn argument(param: &Param) -> Arg {
    let argument = Arg::new(param.name).help(param.help).required(param.required);
    let argument = match param.kind {
        Kind::Text { .. } => argument.value_name(param.name.to_uppercase()),
        Kind::Number { .. } => argument.value_name("N"),
        Kind::Choice(choices) => argument
            .value_name(param.name.to_uppercase())
            .value_parser(PossibleValuesParser::new(choices))
            .ignore_case(true),
        Kind::Bool => argument.value_name("true|false"),
    };
    if param.positional { argument } else { argument.long(param.name) }
}

pub fn wants_json(matches: &ArgMatches) -> bool {
    matches.get_flag(JSON)
        || matches.get_one::<String>("format").is_some_and(|format| format.eq_ignore_ascii_case(JSON))
}

pub fn request(question: &'static Question, matches: &ArgMatches) -> Result<Request> {
    let names = question.params().map(|param| param.name);
    let given = names.filter_map(|name| Some((name.to_owned(), matches.get_one::<String>(name)?.clone())));
    let format = matches.get_flag(JSON).then(|| ("format".to_owned(), JSON.to_owned()));
    Request::new(question, Door::Terminal, given.chain(format))
}
