/// ```
/// let grams = 1300;
/// assert_eq!(app::quote(grams), 40);
/// ```
pub fn quote(grams: u32) -> u32 {
    let cents = rates::postage(grams);
    price_rounding::round_up(cents, 10)
}

#[test]
fn quotes_a_parcel() {
    let overflow_is_checked = std::panic::catch_unwind(|| std::hint::black_box(255u8) + 1).is_err();
    println!("checks: assertions {}, overflow {overflow_is_checked}", cfg!(debug_assertions));
    assert_eq!(quote(2100), 70);
}
