//! Writes numbers of any size in decimal, as Python and Java both do.

/// Takes digits of up to 32 bits, the most significant first.
pub fn decimal_digits(digits: impl Iterator<Item = u64>, bits: u32) -> String {
    const BILLION: u64 = 1_000_000_000;
    let mut groups = vec![0_u64];
    for mut carry in digits {
        for group in &mut groups {
            let shifted = (*group << bits) + carry;
            (*group, carry) = (shifted % BILLION, shifted / BILLION);
        }
        while carry > 0 {
            groups.push(carry % BILLION);
            carry /= BILLION;
        }
    }
    let first = groups.pop().unwrap_or_default().to_string();
    groups.iter().rev().fold(first, |text, group| format!("{text}{group:09}"))
}

/// The decimal standard's to-scientific-string, for a finite number without its sign.
pub fn scientific(digits: &str, exponent: i64) -> Option<String> {
    let before_point = exponent.checked_add(digits.len() as i64)?;
    Some(match exponent {
        0 => digits.into(),
        _ if exponent < 0 && before_point > 0 => {
            [&digits[..before_point as usize], &digits[before_point as usize..]].join(".")
        }
        _ if exponent < 0 && before_point > -6 => format!("0.{}{digits}", "0".repeat(-before_point as usize)),
        _ => format!(
            "{}{}{}E{:+}",
            &digits[..1],
            if digits.len() > 1 { "." } else { "" },
            &digits[1..],
            before_point - 1
        ),
    })
}
