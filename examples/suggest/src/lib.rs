//! "Did you mean ...?" for a command line.

pub fn likeness(one: &str, other: &str) -> f64 {
    strsim::jaro(one, other)
}

#[test]
fn likeness_goes_both_ways() {
    for (typed, known) in [("lgo", "log"), ("cekhcout", "checkout")] {
        let (there, back) = (likeness(typed, known), likeness(known, typed));
        assert_eq!(there, back);
    }
}
