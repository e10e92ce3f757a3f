//! A question with checked parameters.

use backstory_store::Store;

use crate::journal::{self, About};
use crate::link::{Door, Link};
use crate::question::{Answerer, DEFAULT_BUDGET, Kind, Param, Question};
use crate::questions::journal::JOURNAL;
use crate::run::Run;
use crate::text::clip;
use crate::{Error, Result, gaps, names};

pub const BYTES_PER_TOKEN: usize = 4;
const DEFAULT_LIMIT: usize = 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Json,
    Text,
}

#[derive(Clone, Debug)]
pub struct Request {
    question: &'static Question,
    given: Vec<(&'static str, String)>,
    door: Door,
    default_run: Option<String>,
    is_journalled: bool,
}

impl Request {
    /// Checks `params` against the question's definition.
    pub fn new(
        question: &'static Question,
        door: Door,
        params: impl IntoIterator<Item = (String, String)>,
    ) -> Result<Self> {
        let mut given: Vec<(&'static str, String)> = Vec::new();
        for (name, value) in params {
            let param = question.param(&name).ok_or_else(|| unknown(question, &name))?;
            if given.iter().any(|(earlier, _)| *earlier == param.name) {
                return Err(Error::bad_request(format!("`{name}` is given twice."), "Give it once."));
            }
            // A form or a template sends an unset parameter as an empty one.
            let value = value.trim_start_matches('\u{feff}').trim();
            if !value.is_empty() {
                given.push((param.name, checked(param, value)?));
            }
        }
        let request = Self { question, given, door, default_run: None, is_journalled: true };
        match question.params().find(|param| param.required && request.text(param.name).is_none()) {
            Some(param) => Err(Error::bad_request(format!("`{}` is required.", param.name), help(param))),
            None => Ok(request),
        }
    }

    /// For a command that asks a question itself. It panics if there is no such question.
    pub fn named(name: &str, door: Door, params: &[(&str, &str)]) -> Result<Self> {
        let question = crate::question(name).expect("only questions that exist are asked");
        Self::of(question, door, params)
    }

    /// As with [`Request::new`], a parameter that is empty is not given.
    pub(crate) fn of(question: &'static Question, door: Door, params: &[(&str, &str)]) -> Result<Self> {
        Self::new(question, door, params.iter().map(|&(name, value)| (name.to_owned(), value.to_owned())))
    }

    /// Sets the run to ask when neither a parameter nor an id names one.
    pub fn or_run(self, default_run: Option<String>) -> Self {
        Self { default_run, ..self }
    }

    /// Keeps it out of the journal, for a command that asks on its own behalf.
    pub fn unjournalled(self) -> Self {
        Self { is_journalled: false, ..self }
    }

    /// The reply's body, which is within the budget. It is entered in the journal, as an error is.
    pub fn answer(&self, store: &Store) -> Result<String> {
        // Reading the journal would otherwise change it.
        let is_journalled = self.is_journalled && self.question.name != JOURNAL.name;
        let mut about = is_journalled.then(About::default);
        let result = self.reply(store, about.as_mut());
        if let Some(about) = about {
            journal::enter(store, self, &about, &result);
        }
        result
    }

    fn reply(&self, store: &Store, about: Option<&mut About>) -> Result<String> {
        match self.question.answer {
            Answerer::OfStore(answer) | Answerer::Writes(answer) => {
                if let Some(about) = about {
                    about.run = About::compared_run(store, self);
                }
                answer(store, self)
            }
            Answerer::OfRun(answer) => {
                let recording = Run::recording_for(store, self)?;
                let run = Run::new(self, &recording);
                if let Some(about) = about {
                    about.run = Some(recording.id().to_owned());
                    about.test = run.as_ref().ok().and_then(About::test_of);
                }
                answer(&run?).or_else(|error| gaps::answer_if_dropped(self, error))
            }
        }
    }

    pub fn format(&self) -> Format {
        match (self.text("format"), self.door) {
            (Some("text"), _) | (None, Door::Terminal | Door::Mcp) => Format::Text,
            _ => Format::Json,
        }
    }

    pub fn question(&self) -> &'static Question {
        self.question
    }

    /// The parameters, in their usual spelling.
    pub fn given(&self) -> impl Iterator<Item = (&'static str, &str)> {
        self.given.iter().map(|(name, value)| (*name, value.as_str()))
    }

    /// How to make this request through its door.
    pub fn offer(&self) -> String {
        self.again().spelled(self.door)
    }

    pub(crate) fn door(&self) -> Door {
        self.door
    }

    pub(crate) fn default_run(&self) -> Option<&str> {
        self.default_run.as_deref()
    }

    pub(crate) fn max_bytes(&self) -> usize {
        self.number("budget").unwrap_or(DEFAULT_BUDGET) as usize * BYTES_PER_TOKEN
    }

    pub(crate) fn text(&self, name: &str) -> Option<&str> {
        self.given.iter().find(|(given, _)| *given == name).map(|(_, value)| value.as_str())
    }

    pub(crate) fn number(&self, name: &str) -> Option<u64> {
        self.text(name)?.parse().ok()
    }

    pub(crate) fn offset(&self) -> usize {
        self.number("offset").unwrap_or(0).try_into().unwrap_or(usize::MAX)
    }

    /// The most calls or visits in one reply.
    pub(crate) fn limit(&self) -> usize {
        self.limit_or(DEFAULT_LIMIT)
    }

    pub(crate) fn limit_or(&self, default: usize) -> usize {
        self.number("limit").map_or(default, |limit| limit.try_into().unwrap_or(usize::MAX))
    }

    pub(crate) fn folds(&self) -> bool {
        self.text("fold") != Some("false")
    }

    /// A link within a sentence of the reply.
    pub(crate) fn spell(&self, link: &Link) -> String {
        match self.format() {
            Format::Json => format!("GET {}", link.url()),
            Format::Text => link.spelled(self.door),
        }
    }

    /// This request again, to be given another position.
    pub(crate) fn again(&self) -> Link {
        let kept = self.given.iter().filter(|(name, _)| !matches!(*name, "format" | "hypothesis"));
        kept.fold(Link::to(self.question), |link, (name, value)| link.with(name, value))
    }

    /// Another question, with those of this request's parameters that `names` lists.
    pub(crate) fn passing(&self, question: &'static Question, names: &[&'static str]) -> Link {
        names.iter().fold(Link::to(question), |link, name| link.with_some(name, self.text(name)))
    }
}

fn help(param: &Param) -> String {
    format!("{}: {}.", param.name, param.help)
}

fn unknown(question: &Question, name: &str) -> Error {
    let detail = format!("{} has no parameter `{}`.", question.route, clip(name, 60));
    let known: Vec<_> = question.params().map(|param| param.name).collect();
    let guess = names::nearest(name, known.iter().map(|known| (*known, *known)));
    let guess = guess.first().map(|near| format!("Did you mean `{near}`? ")).unwrap_or_default();
    Error::bad_request(detail, format!("{guess}It takes {}.", known.join(", ")))
}

/// The value in its usual spelling.
fn checked(param: &Param, value: &str) -> Result<String> {
    let lower = || value.to_ascii_lowercase();
    let wanted = match param.kind {
        Kind::Text { max_bytes } if value.len() <= max_bytes => return Ok(value.to_owned()),
        Kind::Text { max_bytes } => format!("at most {max_bytes} bytes"),
        // The text form prints a step as `@12`.
        Kind::Number { min, max } => match value.trim_start_matches('@').parse::<u64>() {
            Ok(number) if (min..=max).contains(&number) => return Ok(number.to_string()),
            _ => format!("a whole number from {min} to {max}"),
        },
        Kind::Choice(choices) if choices.contains(&lower().as_str()) => return Ok(lower()),
        Kind::Choice(choices) => format!("one of {}", choices.join(", ")),
        Kind::Bool => match lower().as_str() {
            "true" | "1" => return Ok("true".to_owned()),
            "false" | "0" => return Ok("false".to_owned()),
            _ => "true or false".to_owned(),
        },
    };
    let detail = format!("`{}` must be {wanted}, not `{}`.", param.name, clip(value, 60));
    Err(Error::bad_request(detail, help(param)))
}
