//! The debug console's commands: the questions, asked of the selected frame, and a few moves.

use backstory_query::{Error, Question, Result, ids};

use super::motion::Motion;
use super::replay::Place;
use super::session::Debuggee;
use crate::command;

const HELP: &str = "\
EXPR             its value at this stop: self.items[3], len(items) > 2, return
why EXPR         where that value came from
writes EXPR      every change to it, through any alias
eval EXPR        each value that it takes in this call
frame, tree      this call's history, or its callees
where            this stop's frame and step, to pass on
goto ID [STEP]   go to a frame, such as k7q2m-42 or total@3
back-into        step back into the previous line's last call
back-out         step back to the line that made this call
Any other question works as in a terminal: brief, frames total --where 'n > 3'
If a variable has its name, put `backstory` before it.";

/// What to print, and where to go.
type Outcome = (String, Option<Motion>);

fn first_word(text: &str) -> (&str, &str) {
    text.split_once(char::is_whitespace).map_or((text, ""), |(word, rest)| (word, rest.trim_start()))
}

fn is_frame(word: &str) -> bool {
    ids::split_frame(word).is_some()
        || word.rsplit_once('@').is_some_and(|(name, rank)| !name.is_empty() && rank.parse::<i64>().is_ok())
}

impl Debuggee {
    /// `None` if the line is no command.
    pub fn command(&self, place: &Place, line: &str) -> Option<Result<Outcome>> {
        let (name, rest) = first_word(line.strip_prefix("backstory ").unwrap_or(line).trim_start());
        let moving = |motion| (String::new(), Some(motion));
        Some(match name {
            "help" => Ok((HELP.to_owned(), None)),
            "where" => Ok((format!("backstory step {} --step {}", place.frame, place.step()), None)),
            "goto" if rest.is_empty() => Err(Error::bad_request("`goto` takes a frame.", "Such as total@3.")),
            "goto" => {
                let (frame, step) = first_word(rest);
                let step = step.trim_start_matches("--step").trim_start();
                let stop = self.replay.named(frame.trim_matches(['[', ']']), step);
                stop.map(|stop| moving(Motion::Jump(stop.into(), "goto")))
            }
            "back-into" | "back-out" => self.step(self.halt.stop.clone(), name).map(moving),
            _ => self.question(backstory_query::question(name)?, place, rest).map(|text| (text, None)),
        })
    }

    fn question(&self, question: &'static Question, place: &Place, rest: &str) -> Result<String> {
        if question.writes() {
            let detail = format!("`{}` changes the journal.", question.name);
            return Err(Error::bad_request(detail, "Run it in a terminal."));
        }
        let takes_frame = question.param("id").is_some_and(|id| id.required);
        let is_about_here = takes_frame && !is_frame(first_word(rest).0);
        // An expression or a query needs no quotes here, unless it comes with flags.
        let takes_text = is_about_here && question.param("expr").is_some() || question.name == "sql";
        let is_bare =
            takes_text && !rest.is_empty() && !rest.starts_with(['-', '\'', '"']) && !rest.contains(" --");
        let mut words = match is_bare {
            true => vec![rest.to_owned()],
            false => shlex::split(rest).ok_or_else(|| Error::bad_request("A quote is not closed.", ""))?,
        };
        if is_about_here {
            let has_step = words.iter().any(|word| word.starts_with("--step"));
            // `eval` without a step gives what the expression alone cannot: all its values.
            if question.param("step").is_some() && question.name != "eval" && !has_step {
                words.push(format!("--step={}", place.step()));
            }
            words.insert(0, place.frame.clone());
        }
        match command::subcommand(question).no_binary_name(true).try_get_matches_from(words) {
            Ok(matches) => self.replay.answer(command::request(question, &matches)?),
            Err(help) if !help.use_stderr() => Ok(help.to_string()),
            Err(error) => {
                let (error, hint) = (error.to_string(), format!("See `{} --help`.", question.name));
                Err(Error::bad_request(
                    error.trim_start_matches("error: ").split("\n\n").next().unwrap_or_default(),
                    hint,
                ))
            }
        }
    }
}
