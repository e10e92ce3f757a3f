pub fn total(prices: &[u32]) -> u32 {
    let mut sum = 0;
    for price in prices {
        sum += price;
    }
    sum
}

#[test]
fn adds() {
    assert_eq!(total(&[40, 50]), 90);
}

#[test]
#[should_panic]
fn unwinds() {
    panic!("as expected");
}
