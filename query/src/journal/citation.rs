//! Reading evidence as it is typed: `CONDITION at FRAME [step N | line N | entry | end]`.

use regex_lite::Regex;

use crate::text::clip;
use crate::{Error, Result, ids};

/// How evidence is written, for help and for hints.
pub const EVIDENCE_FORM: &str = "CONDITION at FRAME, then `step N`, `line N`, `entry` or `end` if it matters, \
    such as: total == 90 at k7q2m-42 step 912";
/// The most pieces that one verdict cites.
pub const MOST_EVIDENCE: usize = 8;

#[derive(Debug, PartialEq)]
pub(super) struct Citation<'a> {
    pub condition: &'a str,
    pub frame: &'a str,
    pub place: Place,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Place {
    /// At its entry or at its end.
    Call,
    Entry,
    End,
    /// Without a side, on either.
    Step(u64, Option<Side>),
    Line(u64, Option<Side>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Side {
    Before,
    After,
}

/// Splits at each line's end, and at each `;` that is not in quotes.
pub fn pieces(evidence: &str) -> Vec<&str> {
    let (mut quote, mut is_escaped) = (None, false);
    let ends_piece = |letter: char| {
        match (quote, letter) {
            (_, '\n') => quote = None,
            (None, '"' | '\'') => quote = Some(letter),
            (Some(open), _) if open == letter && !is_escaped => quote = None,
            _ => {}
        }
        is_escaped = letter == '\\' && !is_escaped;
        quote.is_none() && matches!(letter, ';' | '\n')
    };
    evidence.split(ends_piece).map(str::trim).filter(|piece| !piece.is_empty()).collect()
}

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}

/// What stands before the place, and the place.
fn split_place(piece: &str) -> Option<(&str, Place)> {
    let found = pattern(
        r"(?ix) [\s,]+ (?:(?:at|on|and)\s+)? (?:(?<side>before|after)\s+)?
          (?: (?:step[\s=]*@?|@) (?<step>\d+) | line[\s=]* (?<line>\d+) | (?:step[\s=]*|the\s+)? (?<edge>entry|end) ) $",
    )
    .captures(piece)?;
    let is = |group, word: &str| found.name(group).map(|it| it.as_str().eq_ignore_ascii_case(word));
    let number = |group| found.name(group).map(|digits| digits.as_str().parse().unwrap_or(u64::MAX));
    let side = is("side", "before").map(|is_before| if is_before { Side::Before } else { Side::After });
    let place = match (number("step"), number("line")) {
        (Some(step), _) => Place::Step(step, side),
        (_, Some(line)) => Place::Line(line, side),
        _ if is("edge", "end")? => Place::End,
        _ => Place::Entry,
    };
    Some((&piece[..found.get(0)?.start()], place))
}

impl<'a> Citation<'a> {
    pub fn parse(piece: &'a str) -> Result<Self> {
        Self::read(piece.trim().trim_end_matches('.').trim_matches('`')).ok_or_else(|| {
            let detail = format!("The evidence {:?} does not end in a frame.", clip(piece, 200));
            Error::bad_request(detail, format!("Write {EVIDENCE_FORM}."))
        })
    }

    fn read(piece: &'a str) -> Option<Self> {
        let (rest, mut place) = split_place(piece).unwrap_or((piece, Place::Call));
        let found = pattern(r"(?i),?\s+(?:at|in)\s+(?:frame\s+)?\[?([^\s\]]+)\]?$").captures(rest)?;
        let mut frame = found.get(1)?.as_str();
        let ranked = frame.rsplit_once('@').and_then(|(name, rank)| Some((name, rank.parse::<i64>().ok()?)));
        match ranked {
            // `k7q2m-42@912`: an id has no rank, so this is a step.
            Some((id, step)) if ids::split_frame(id).is_some() && place == Place::Call => {
                (frame, place) = (id, Place::Step(step.try_into().ok()?, None));
            }
            Some(_) => {}
            None => _ = ids::split_frame(frame)?,
        }
        Some(Self { condition: rest[..found.get(0)?.start()].trim_matches('`'), frame, place })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_spellings_that_replies_suggest() {
        let step = Place::Step(9, None);
        for (typed, condition, frame, place) in [
            ("sum == 90 at k7q2m-4 step 9", "sum == 90", "k7q2m-4", step),
            ("`sum == 90` in frame [k7q2m-4], at step @9.", "sum == 90", "k7q2m-4", step),
            ("sum == 90 at k7q2m-4 @9", "sum == 90", "k7q2m-4", step),
            ("sum == 90 at k7q2m-4@9", "sum == 90", "k7q2m-4", step),
            ("x in items at Cart::total@-1", "x in items", "Cart::total@-1", Place::Call),
            ("at > end at f@2 at the end", "at > end", "f@2", Place::End),
            ("a[0] at f@2 step=end", "a[0]", "f@2", Place::End),
            ("s == \"x at f@1\" at f@2 ENTRY", "s == \"x at f@1\"", "f@2", Place::Entry),
            ("ok at f@1 after line 7", "ok", "f@1", Place::Line(7, Some(Side::After))),
        ] {
            assert_eq!(Citation::parse(typed).unwrap(), Citation { condition, frame, place }, "{typed}");
        }
        for typed in ["x in items", "sum == 90", "sum == 90 at step 9", "at f@1", ""] {
            assert!(Citation::parse(typed).is_err(), "{typed}");
        }
    }

    #[test]
    fn splits_outside_quotes() {
        let typed = "a == \"x;\\\";\" at f@1; b == ';' at f@2\r\n\nit's\nc at f@3;";
        assert_eq!(pieces(typed), ["a == \"x;\\\";\" at f@1", "b == ';' at f@2", "it's", "c at f@3"]);
    }
}
