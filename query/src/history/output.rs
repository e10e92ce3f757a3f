//! What a line printed, kept short enough not to bury the history around it.

use schemars::JsonSchema;
use serde::Serialize;

use crate::budget::Room;
use crate::link::Link;
use crate::text::counted;

/// The most that one line's output takes in a folded history, however much room there is.
const FOLDED_BYTES: usize = 600;

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct Printed {
    pub stream: String,
    pub text: String,
    /// A backtrace, or the middle of a long text, is left out.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub cut: bool,
    /// If it is cut, the request for all of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub open: Option<Link>,
    #[serde(skip)]
    whole: Link,
    #[serde(skip)]
    most_bytes: usize,
}

impl Printed {
    /// `whole` is the request that gives `text` uncut.
    pub fn new(stream: &str, text: String, whole: Link, fold: bool) -> Self {
        let most_bytes = if fold { FOLDED_BYTES } else { usize::MAX };
        let mut printed = Self { stream: stream.to_owned(), text, cut: false, open: None, whole, most_bytes };
        if fold && let Some(folded) = without_backtraces(&printed.text) {
            printed.cut_to(folded);
        }
        printed
    }

    pub fn fit(&mut self, room: Room) {
        let most = (room.bytes * 2).min(self.most_bytes);
        if self.text.len() > most {
            self.cut_to(ends(&self.text, most));
        }
    }

    fn cut_to(&mut self, text: String) {
        (self.text, self.cut, self.open) = (text, true, Some(self.whole.clone()));
    }
}

/// The beginning and the end of a text that is longer than `bytes`. A verdict tends to come last.
fn ends(text: &str, bytes: usize) -> String {
    let head = (0..=bytes * 2 / 3).rfind(|&at| text.is_char_boundary(at)).unwrap_or(0);
    let tail = (text.len() - bytes / 3..text.len()).find(|&at| text.is_char_boundary(at));
    format!("{}…{}", &text[..head], &text[tail.unwrap_or(text.len())..])
}

/// `text` with the frames of each Rust backtrace counted and not listed, if it has any.
fn without_backtraces(text: &str) -> Option<String> {
    let is_frame =
        |line: &str| line.trim_start().split_once(": ").is_some_and(|it| it.0.parse::<u32>().is_ok());
    let is_detail = |line: &str| {
        line.starts_with(' ')
            && ["at ", "[... omitted"].iter().any(|start| line.trim_start().starts_with(start))
            || line.starts_with("note: Some details are omitted")
    };
    let (mut kept, mut is_folded) = (String::new(), false);
    let mut lines = text.split_inclusive('\n').peekable();
    while let Some(line) = lines.next() {
        let heading = line.trim_end();
        if heading.eq_ignore_ascii_case("stack backtrace:") && lines.peek().is_some_and(|next| is_frame(next))
        {
            let trace = std::iter::from_fn(|| lines.next_if(|line| is_frame(line) || is_detail(line)));
            let frames = trace.filter(|line| is_frame(line)).count();
            kept += &format!("{heading} … {} folded\n", counted(frames, "frame"));
            is_folded = true;
        } else {
            kept += line;
        }
    }
    is_folded.then_some(kept)
}
