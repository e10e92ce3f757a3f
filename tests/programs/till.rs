// A passing, a failing and an ignored test.

fn net(price: u32) -> u32 {
    price - price / 10
}

fn total(prices: &[u32]) -> u32 {
    let mut sum = 0;
    for price in prices {
        sum += net(*price);
    }
    sum
}

#[test]
fn sums_a_basket() {
    println!("two items");
    assert_eq!(total(&[40, 50]), 81);
}

#[test]
fn expects_no_rebate() {
    assert_eq!(total(&[100]), 100);
}

#[test]
#[ignore = "not yet"]
fn gives_change() {}
