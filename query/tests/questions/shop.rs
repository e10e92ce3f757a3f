//! One small run that several tests ask about.

use backstory_store::model::{OutcomeKind, Unrecorded};

use crate::tape::*;

const SOURCE: &str = "\u{feff}pub fn net(gross: u32) -> u32 {\r
    if gross < 10 {\r
        return gross;
    }
    let rebate = gross / 10;
    gross - rebate
}

impl Cart {
    pub fn total(&mut self) -> u32 {
        let mut sum = 0;
        for price in &self.prices {
            sum += net(*price);
            if *price > 500 {
                self.seen += 1;
            }
        }
        println!(\"total: {sum}\");
        sum
    }
}

fn sells(mut cart: Cart, due: u32) {
    let total = cart.total();
    assert_eq!(total, due);
}

fn refund(gross: u32) -> u32 {
    gross
}
";

pub fn net(tape: &mut Tape, gross: u32) -> u32 {
    tape.call("shop::net", 1, &[("gross", int(gross))]).line(2);
    if gross < 10 {
        tape.line(3).give(int(gross));
        return gross;
    }
    tape.line(5).bind("rebate", int(gross / 10)).line(6).give(int(gross - gross / 10));
    gross - gross / 10
}

fn cart(prices: &[u32], seen: u32) -> Data {
    record("Cart", [("prices", ints(prices.iter().copied())), ("seen", int(seen))])
}

fn sells(tape: &mut Tape, prices: &[u32], due: u32) {
    let (mut sum, mut seen) = (0, 0);
    tape.call("shop::sells", 23, &[("cart", cart(prices, 0)), ("due", int(due))]).line(24);
    tape.call("shop::Cart::total", 10, &[("self", cart(prices, 0))]).line(11).bind("sum", int(0));
    for &price in prices {
        tape.pass(12).bind("price", int(price)).line(13);
        sum += net(tape, price);
        tape.set("sum", int(sum)).line(14);
        if price > 500 {
            seen += 1;
            tape.line(15).set("self", cart(prices, seen));
        }
        tape.unbind();
    }
    tape.pass(12).line(18).print("total: ").print(&format!("{sum}\n")).line(19).give(int(sum));
    tape.set("cart", cart(prices, seen)).bind("total", int(sum)).line(25);
    if sum == due {
        tape.done();
    } else {
        tape.end(OutcomeKind::Raise, Some(string(&format!("left: {sum}, right: {due}"))));
    }
}

pub fn tape() -> Tape {
    let mut tape = Tape::new(SOURCE);
    sells(tape.test("cart::small", None), &[40, 5], 41);
    let prices: Vec<_> = (0..60).map(|index| if index == 30 { 990 } else { 100 + index }).collect();
    sells(tape.test("cart::large", Some("assertion failed\n  left: 7793\n right: 7000")), &prices, 7000);
    tape.function("shop::Till::total", 40);
    let reason = "it is in the dependency regex".into();
    tape.writer.unrecorded(Unrecorded {
        name: "regex::compile".into(),
        package: Some("regex".into()),
        reason,
    });
    tape
}

pub fn run() -> Asker {
    tape().seal()
}
