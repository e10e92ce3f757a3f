//! The end of a text that may be of any length.

const KEPT_BYTES: usize = 256 << 10;
const FAILURE_BYTES: usize = 8 << 10;

#[derive(Default)]
pub(super) struct Tail(String);

impl Tail {
    pub fn push_line(&mut self, line: &str) {
        self.0.push_str(line);
        self.0.push('\n');
        if self.0.len() > 2 * KEPT_BYTES {
            self.0.drain(..boundary(&self.0, self.0.len() - KEPT_BYTES));
        }
    }

    pub fn text(&self) -> &str {
        &self.0
    }
}

fn boundary(text: &str, near: usize) -> usize {
    (0..=near).rev().find(|&at| text.is_char_boundary(at)).unwrap_or(0)
}

/// A failure's text, with its middle left out if it is long. `None` if there is no text.
pub(super) fn failure(text: &str) -> Option<String> {
    let text = text.trim();
    if text.len() <= FAILURE_BYTES {
        return (!text.is_empty()).then(|| text.to_owned());
    }
    let (head, tail) = (boundary(text, FAILURE_BYTES / 2), boundary(text, text.len() - FAILURE_BYTES / 2));
    Some(format!("{} [{} bytes left out] {}", &text[..head], tail - head, &text[tail..]))
}
