//! Finds a free hour in which some people can meet. One test fails, on purpose: its panic names
//! `Calendar::book`, which is not at fault.

/// From one full hour up to another.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

const WORKING_DAY: Span = Span { start: 9, end: 17 };

pub struct Calendar {
    pub owner: &'static str,
    pub booked: Vec<Span>,
}

impl Calendar {
    pub fn book(&mut self, span: Span) {
        let is_free = self.booked.iter().all(|other| span.end <= other.start || other.end <= span.start);
        assert!(is_free, "{} is double-booked", self.owner);
        self.booked.push(span);
    }
}

/// Joins spans that touch or overlap.
fn merge(mut spans: Vec<Span>) -> Vec<Span> {
    spans.sort_by_key(|span| span.start);
    let mut merged: Vec<Span> = Vec::new();
    for span in spans {
        match merged.last_mut() {
            Some(last) if span.start <= last.end => last.end = span.end,
            _ => merged.push(span),
        }
    }
    merged
}

fn first_gap(busy: &[Span], hours: u32) -> Option<Span> {
    let mut start = WORKING_DAY.start;
    for span in busy {
        if start + hours <= span.start {
            break;
        }
        start = span.end;
    }
    (start + hours <= WORKING_DAY.end).then_some(Span { start, end: start + hours })
}

/// Books the earliest time at which everybody is free.
pub fn schedule(calendars: &mut [Calendar], hours: u32) -> Option<Span> {
    let busy = merge(calendars.iter().flat_map(|calendar| calendar.booked.clone()).collect());
    let meeting = first_gap(&busy, hours)?;
    for calendar in calendars {
        calendar.book(meeting);
    }
    Some(meeting)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn calendar(owner: &'static str, hours: &[(u32, u32)]) -> Calendar {
        Calendar { owner, booked: hours.iter().map(|&(start, end)| Span { start, end }).collect() }
    }

    #[test]
    fn meets_after_overlapping_bookings() {
        let mut teams = [calendar("design", &[(9, 11)]), calendar("sales", &[(10, 12)])];
        assert_eq!(schedule(&mut teams, 1), Some(Span { start: 12, end: 13 }));
    }

    #[test]
    fn a_full_day_has_no_room() {
        let mut teams = [calendar("design", &[(9, 13)]), calendar("sales", &[(13, 17)])];
        assert_eq!(schedule(&mut teams, 1), None);
    }

    #[test]
    fn meets_after_the_workshop() {
        let mut teams = [calendar("design", &[(9, 13)]), calendar("sales", &[(10, 11), (15, 16)])];
        assert_eq!(schedule(&mut teams, 1), Some(Span { start: 13, end: 14 }));
    }
}
