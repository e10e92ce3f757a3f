trait Named {
    fn name(&self) {}
}

trait Aged {
    fn age(&self) {}
}

trait Pet: Named + Aged {}

struct Dog(u8);

impl Named for Dog {}
impl Aged for Dog {}
impl Pet for Dog {}

fn greet(first: &dyn Named, second: &dyn Aged) {
    first.name();
    second.age();
}

fn main() {
    let pets: [&dyn Pet; 2] = [&Dog(1), &Dog(2)];
    greet(pets[0], pets[1]);
}
