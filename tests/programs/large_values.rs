#[derive(Clone)]
struct Point {
    x: i32,
    y: i32,
}

#[derive(Clone)]
enum Job {
    Waiting,
    Running { worker: u16 },
}

struct Wheel {
    pressure: Box<(u8, f32)>,
}

struct Car {
    _name: String,
    wheels: Vec<Wheel>,
}

struct Garage {
    _visits: Vec<u32>,
    cars: Vec<Car>,
}

impl Garage {
    fn inflate(&mut self) {
        self.cars[1].wheels[2].pressure.1 = 2.5;
    }
}

struct Machine {
    memory: [u8; 65_536],
    registers: [u16; 4],
    halted: bool,
}

impl Machine {
    fn step(&mut self) {
        self.memory[7] = 1;
        self.registers[3] = 9;
        self.halted = true;
    }
}

/// It borrows, and what it owns lies far from its beginning.
#[repr(C)]
struct Parser<'t> {
    text: &'t str,
    position: [usize; 4],
    stack: Vec<u64>,
}

fn parse(text: &str) -> usize {
    let mut parser = Parser { text, position: [0; 4], stack: Vec::new() };
    for round in 0..6 {
        parser.stack = (0..round * 9).collect();
        parser.stack.extend(0..round * 10);
    }
    parser.text.len() + parser.position.len()
}

fn middle(numbers: &mut Vec<u64>, points: &mut [Point], names: &mut Vec<String>, jobs: &mut Vec<Job>) {
    numbers[50] = 7;
    points[61].y = points[0].x - 8;
    names[72].push('!');
    jobs[83] = Job::Running { worker: 9 };
    if let Job::Running { worker } = &mut jobs[83] {
        *worker += 1;
    }
}

/// Its frame is so large that a loop in the prologue touches each page.
fn duplicate(machine: Machine, copies: u8) -> u8 {
    let own = machine;
    own.memory[0] + copies
}

struct Link(Option<Box<Link>>);

fn beyond(list: &[u32], text: &str, chain: &Link) -> usize {
    list.len() + text.len() + usize::from(chain.0.is_some())
}

fn main() {
    let car = |name: &str| Car {
        _name: name.into(),
        wheels: (0..4).map(|_| Wheel { pressure: Box::new((0, 2.0)) }).collect(),
    };
    Garage { _visits: vec![0; 1000], cars: vec![car("old"), car("new")] }.inflate();
    Machine { memory: [0; 65_536], registers: [0; 4], halted: false }.step();
    duplicate(Machine { memory: [0; 65_536], registers: [1; 4], halted: true }, 2);
    parse("text");
    middle(&mut vec![0; 100], &mut vec![Point { x: 0, y: 0 }; 100], &mut vec!["name".into(); 100], &mut vec![Job::Waiting; 100]);
    let chain = (0..8).fold(Link(None), |next, _| Link(Some(Box::new(next))));
    beyond(&(0..1000).collect::<Vec<_>>(), &"é".repeat(300), &chain);
}
