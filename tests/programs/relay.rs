//! Values and errors that travel between functions.

struct Purse {
    owner: String,
    coins: u32,
}

impl Purse {
    fn fill(&mut self, coins: u32) {
        self.coins = coins;
    }
}

fn fee(amount: u32) -> u32 {
    amount * 3
}

fn parse(text: &str) -> Result<u16, String> {
    text.parse().or(Err(format!("no port: {text}")))
}

fn port(text: &str) -> Result<u32, String> {
    let port = parse(text)?;
    Ok(port.into())
}

fn port_or_default(text: &str) -> u32 {
    port(text).unwrap_or(80)
}

fn crash() {
    panic!("the worker gave up");
}

#[test]
fn pays() {
    let mut purse = Purse { owner: "Ines".into(), coins: 5 };
    let due = fee(111);
    purse.fill(due);
    assert_eq!((purse.owner.len(), purse.coins), (4, 333));
}

#[test]
fn swallows() {
    assert_eq!(port_or_default("x"), 80);
    assert!(std::thread::spawn(|| crash()).join().is_err());
}
