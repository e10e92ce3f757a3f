//! Invents Rust types, each with ways to write a value of it and to change one in place.

use std::fmt::Write;
use std::rc::Rc;

use fastrand::Rng;

use super::leaves;
use crate::harness::rustc_release;

type Make = Rc<dyn Fn(&mut Rng) -> String>;
type Change = Rc<dyn Fn(&mut Rng, &str) -> String>;

#[derive(Clone)]
pub struct Type {
    pub name: String,
    make: Make,
    change: Option<Change>,
}

impl Type {
    pub fn new(name: impl Into<String>, make: impl Fn(&mut Rng) -> String + 'static) -> Self {
        Self { name: name.into(), make: Rc::new(make), change: None }
    }

    fn changed_by(self, change: impl Fn(&mut Rng, &str) -> String + 'static) -> Self {
        Self { change: Some(Rc::new(change)), ..self }
    }

    /// An expression.
    pub fn value(&self, rng: &mut Rng) -> String {
        (self.make)(rng)
    }

    /// A statement that writes to `place`, or to a part of it.
    pub fn change(&self, rng: &mut Rng, place: &str) -> String {
        match &self.change {
            Some(change) => change(rng, place),
            None => format!("{place} = {};", self.value(rng)),
        }
    }

    fn values(&self, rng: &mut Rng, count: usize) -> String {
        list((0..count).map(|_| self.value(rng)))
    }

    /// An array, mostly short. A long one of short items gives a tree or table more than one node.
    fn some_values(&self, rng: &mut Rng) -> String {
        let count = if self.name.len() < 5 && rng.u8(..3) == 0 { rng.usize(12..40) } else { rng.usize(..4) };
        format!("([{}] as [{}; {count}])", self.values(rng, count), self.name)
    }

    /// A type and its values made from this one's, which stand for `#` in the patterns. In
    /// `value`, `@` is this type.
    fn within(&self, name: &str, value: &'static str) -> Self {
        let inner = self.clone();
        Self::new(name.replace('#', &self.name), move |rng| {
            value.replace('@', &inner.name).replace('#', &inner.value(rng))
        })
    }

    /// Like `within`, and changed through the place `part`.
    fn holding(self, name: &str, value: &'static str, part: &'static str) -> Self {
        self.within(name, value).changed_by(move |rng, place| self.change(rng, &part.replace('#', place)))
    }

    /// A collection made from an array, and changed by giving `method` one more item.
    fn collected(self, name: &str, value: &'static str, method: &'static str) -> Self {
        let item = self.clone();
        Type::new(name.replace('#', &self.name), move |rng| value.replace('#', &item.some_values(rng)))
            .changed_by(move |rng, place| format!("{place}.{};", method.replace('#', &self.value(rng))))
    }
}

fn list(items: impl Iterator<Item = String>) -> String {
    items.map(|item| item + ", ").collect()
}

/// What a type has to be, beyond `Debug`.
#[derive(Clone, Copy, Default)]
pub struct Needs {
    pub copy: bool,
    /// `Ord` and `Hash`.
    pub key: bool,
    /// Made of narrow scalars, so that it is likely to travel in registers.
    pub small: bool,
}

/// The fields of a struct or of a variant.
#[derive(Clone)]
struct Fields {
    types: Vec<Type>,
    are_named: bool,
}

impl Fields {
    fn spelled(&self, mut each: impl FnMut(usize, &Type) -> String) -> String {
        let field = |(index, field)| match self.are_named {
            true => format!("f{index}: {}", each(index, field)),
            false => each(index, field),
        };
        let fields = list(self.types.iter().enumerate().map(field));
        match (self.are_named, fields.is_empty()) {
            (true, _) => format!(" {{ {fields}}}"),
            (false, true) => String::new(),
            (false, false) => format!("({fields})"),
        }
    }

    fn declared(&self) -> String {
        self.spelled(|_, field| field.name.clone())
    }

    fn value(&self, rng: &mut Rng) -> String {
        self.spelled(|_, field| field.value(rng))
    }

    fn change_one(self, whole: Type) -> Type {
        if self.types.is_empty() {
            return whole;
        }
        whole.changed_by(move |rng, place| {
            let index = rng.usize(..self.types.len());
            self.types[index]
                .change(rng, &format!("({place}).{}{index}", if self.are_named { "f" } else { "" }))
        })
    }
}

pub struct Inventor {
    pub rng: Rng,
    pub declarations: String,
    declared: usize,
}

impl Inventor {
    pub fn new(seed: u64) -> Self {
        Self { rng: Rng::with_seed(seed), declarations: String::new(), declared: 0 }
    }

    pub fn invent(&mut self, depth: u32, needs: Needs) -> Type {
        let Some(depth) = depth.checked_sub(1) else { return leaves::any(&mut self.rng, needs) };
        match self.rng.u8(..if needs.copy || needs.small { 14 } else { 21 }) {
            0 | 1 => leaves::any(&mut self.rng, needs),
            2..=4 => self.structure(depth, needs),
            5..=7 => self.enumeration(depth, needs),
            8 | 9 => self.tuple(depth, needs),
            10..=12 => self.generic(depth, needs),
            13 => self.array(depth, needs),
            14..=17 => self.pointer(depth, needs),
            _ => self.collection(depth, needs),
        }
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn fields(&mut self, counts: &[usize], depth: u32, needs: Needs) -> Fields {
        let types = (0..self.pick(counts)).map(|_| self.invent(depth, needs)).collect();
        Fields { types, are_named: self.rng.bool() }
    }

    fn declare(&mut self, repr: &str, keyword: &str, body: &str, needs: Needs) -> String {
        self.declared += 1;
        let name = format!("T{}", self.declared);
        let copy = if needs.copy { ", Clone, Copy" } else { "" };
        let key = if needs.key { ", PartialEq, Eq, PartialOrd, Ord, Hash" } else { "" };
        let repr = if repr.is_empty() { String::new() } else { format!("#[repr({repr})] ") };
        writeln!(self.declarations, "#[derive(Debug{copy}{key})] {repr}{keyword} {name}{body}").unwrap();
        name
    }

    fn structure(&mut self, depth: u32, needs: Needs) -> Type {
        let repr = self.pick(&[
            "",
            "",
            "",
            "",
            "C",
            "C",
            "packed",
            "C, packed(2)",
            "transparent",
            "align(8)",
            "align(32)",
        ]);
        let is_packed = repr.contains("packed");
        // A packed struct may not hold one that is aligned, and its fields must be `Copy`.
        let repr = if needs.copy && repr.starts_with("align") { "C" } else { repr };
        let counts: &[usize] = if repr == "transparent" { &[1] } else { &[0, 1, 1, 1, 2, 2, 2, 3, 4] };
        let fields = self.fields(counts, depth, Needs { copy: needs.copy || is_packed, ..needs });
        let body = fields.declared() + if fields.are_named { "" } else { ";" };
        let (name, all) = (self.declare(repr, "struct", &body, needs), fields.clone());
        let whole = Type::new(name.clone(), move |rng| format!("{name}{}", all.value(rng)));
        if is_packed { whole } else { fields.change_one(whole) }
    }

    fn tuple(&mut self, depth: u32, needs: Needs) -> Type {
        let fields = Fields { are_named: false, ..self.fields(&[1, 2, 2, 2, 3, 4], depth, needs) };
        fields.clone().change_one(Type::new(fields.declared(), move |rng| fields.value(rng)))
    }

    fn array(&mut self, depth: u32, needs: Needs) -> Type {
        let item = self.invent(depth, needs);
        // A value of more than 2 kB is fetched part by part. Of items with no size, only 128 are kept.
        let has_size = !matches!(item.name.as_str(), "()" | "PhantomData<u8>");
        let is_large = depth == 0 && !needs.small && has_size && self.rng.bool();
        let count = if is_large { 270 } else { self.pick(&[0, 1, 2, 3, 5]) };
        let each = item.clone();
        let whole = Type::new(format!("[{}; {count}]", item.name), move |rng| match is_large {
            true => format!("alternating::<_, {count}>(|| {}, || {})", each.value(rng), each.value(rng)),
            false => format!("[{}]", each.values(rng, count)),
        });
        if count == 0 {
            return whole;
        }
        whole.changed_by(move |rng, place| {
            let index = rng.usize(..count);
            item.change(rng, &format!("({place})[{index}]"))
        })
    }

    fn enumeration(&mut self, depth: u32, needs: Needs) -> Type {
        let repr = self.pick(&["", "", "", "", "", "", "C", "u8", "i8", "i16", "u32", "i64", "u128", "i128"]);
        // 128-bit tags are stable since 1.89.
        let repr = if rustc_release() >= 89 { repr } else { repr.trim_end_matches("128") };
        let repr = if repr.len() == 1 && repr != "C" { "u64" } else { repr };
        let counts: &[usize] = self.pick(&[&[0][..], &[0, 0, 1], &[0, 1, 1], &[0, 1, 2]]);
        let mut variants: Vec<Fields> =
            (0..self.pick(&[1, 2, 2, 2, 3, 3, 5])).map(|_| self.fields(counts, depth, needs)).collect();
        // Variants that carry the same type make a pair of a tag and one scalar.
        if self.rng.u8(..4) == 0 {
            variants.push(variants[0].clone());
        }
        variants.iter_mut().for_each(|fields| fields.are_named &= !fields.types.is_empty());
        let mut declared: Vec<String> = variants
            .iter()
            .enumerate()
            .map(|(index, fields)| format!("V{index}{}", fields.declared()))
            .collect();
        if self.rng.u8(..5) == 0 {
            let impossible = self.pick(&["Gone(Never)", "Gone(u8, Never)", "Gone(Never, u64)"]);
            declared.insert(self.rng.usize(..=declared.len()), impossible.into());
        }
        let is_plain = declared.iter().all(|variant| !variant.contains(['(', '{']));
        if (repr.len() > 1 || is_plain) && self.rng.bool() {
            let firsts: &[i128] = match repr {
                "u8" => &[1, 120, 200],
                "i8" => &[-128, -3, 90],
                "i16" => &[-32_768, -200, -3, 250],
                "u32" | "u64" => &[1, 200, 65_530, 4_000_000_000],
                "u128" => &[1, 1 << 63, 1 << 100],
                "i128" => &[-2, -(1 << 100), 1 << 63],
                "C" => &[-200, -1, 1, 70_000],
                _ => &[-5_000_000_000, -200, -2, 1, 126, 254, 40_000, 3_000_000_000],
            };
            let (first, step) = (self.pick(firsts), self.pick(&[1, 1, 3]));
            for (variant, index) in declared.iter_mut().zip(0..) {
                write!(variant, " = {}", first + index * step).unwrap();
            }
        }
        let name = self.declare(repr, "enum", &format!(" {{ {}}}", list(declared.into_iter())), needs);
        Type::new(name.clone(), move |rng| {
            let index = rng.usize(..variants.len());
            format!("{name}::V{index}{}", variants[index].value(rng))
        })
    }

    fn generic(&mut self, depth: u32, needs: Needs) -> Type {
        let inner = self.invent(depth, needs);
        match self.rng.u8(..if needs.key || needs.copy { 11 } else { 14 }) {
            0..=4 => {
                let some = inner.clone();
                let whole = Type::new(format!("Option<{}>", inner.name), move |rng| match rng.u8(..3) {
                    0 => format!("None::<{}>", some.name),
                    _ => format!("Some({})", some.value(rng)),
                });
                whole.changed_by(move |rng, place| {
                    format!("if let Some(inner) = &mut {place} {{ {} }}", inner.change(rng, "(*inner)"))
                })
            }
            5..=8 => {
                let error = self.invent(depth, needs);
                let arguments = format!("<{}, {}>", inner.name, error.name);
                Type::new(format!("Result{arguments}"), move |rng| match rng.bool() {
                    true => format!("Ok::{arguments}({})", inner.value(rng)),
                    false => format!("Err::{arguments}({})", error.value(rng)),
                })
            }
            9 => inner.holding("Reverse<#>", "Reverse(#)", "(#).0"),
            10 => inner.within("Result<#, Never>", "Ok::<_, Never>(#)"),
            11 => inner.holding("Wrapping<#>", "Wrapping(#)", "(#).0"),
            12 => inner.holding("Changing<#>", "Changing(RefCell::new(#))", "(*(#).0.borrow_mut())"),
            _ => inner.holding("Locked<#>", "Locked(Mutex::new(#))", "(*(#).0.lock().unwrap())"),
        }
    }

    fn pointer(&mut self, depth: u32, needs: Needs) -> Type {
        let inner = self.invent(depth, needs);
        match self.rng.u8(..if needs.key { 7 } else { 12 }) {
            0 | 1 => inner.holding("Box<#>", "Box::new(#)", "(*#)"),
            2 => inner.within("Rc<#>", "Rc::new(#)"),
            3 => inner.within("Arc<#>", "Arc::new(#)"),
            4 => inner.within("&'static #", "(&*Box::leak(Box::new(#)))"),
            5 => inner.holding("&'static mut #", "Box::leak(Box::new(#))", "(*#)"),
            6 => inner.within("Pin<Box<#>>", "Box::pin(#)"),
            7 | 8 => inner.within("Box<dyn Debug>", "(Box::<@>::new(#) as Box<dyn Debug>)"),
            11 => {
                inner.within("Tree<#>", "Tree::Fork { branches: vec![Tree::Over(Box::new(Tree::Leaf(#)))] }")
            }
            9 => inner.within("Rc<dyn Debug>", "(Rc::<@>::new(#) as Rc<dyn Debug>)"),
            _ => inner.within("&'static dyn Debug", "(Box::leak(Box::<@>::new(#)) as &'static dyn Debug)"),
        }
    }

    fn collection(&mut self, depth: u32, needs: Needs) -> Type {
        let choice = self.rng.u8(..if needs.key { 9 } else { 15 });
        let item = self.invent(depth, Needs { key: needs.key || choice >= 9, ..needs });
        let slice = |name: &str, value: &'static str| {
            let item = item.clone();
            Type::new(name.replace('#', &item.name), move |rng| value.replace('#', &item.some_values(rng)))
        };
        match choice {
            0..=2 => item.collected("Vec<#>", "Vec::from(#)", "push(#)"),
            3 | 4 => item.collected("VecDeque<#>", "wrapped(#)", "push_front(#)"),
            5 => item.collected("LinkedList<#>", "LinkedList::from(#)", "push_back(#)"),
            6 => slice("Box<[#]>", "Box::<[_]>::from(#)"),
            7 => slice("&'static [#]", "(&Box::leak(Box::new(#))[..])"),
            8 => slice("Arc<[#]>", "Arc::<[_]>::from(#)"),
            9 => item.collected("BinaryHeap<#>", "BinaryHeap::from(#)", "push(#)"),
            10 => item.collected("HashSet<#>", "HashSet::from(#)", "insert(#)"),
            11 => item.collected("BTreeSet<#>", "BTreeSet::from(#)", "insert(#)"),
            _ => {
                let (map, value) = (self.pick(&["HashMap", "BTreeMap"]), self.invent(depth, needs));
                let arguments = format!("<{}, {}>", item.name, value.name);
                let is_short = arguments.len() < 14;
                let entry = move |rng: &mut Rng| format!("({}, {})", item.value(rng), value.value(rng));
                let one_more = entry.clone();
                Type::new(format!("{map}{arguments}"), move |rng| {
                    let count = rng.usize(..if is_short { 30 } else { 4 });
                    format!("{map}::{arguments}::from([{}])", list((0..count).map(|_| entry(rng))))
                })
                .changed_by(move |rng, place| format!("{place}.insert{};", one_more(rng)))
            }
        }
    }
}
