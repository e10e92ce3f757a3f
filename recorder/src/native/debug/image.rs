//! A module's bytes by address, and the names of what its code calls.

use std::ops::Range;

use foldhash::HashMap;
use object::read::elf::ElfFile64;
use object::{
    Architecture, Object, ObjectSection, ObjectSegment, ObjectSymbol, ObjectSymbolTable, RelocationTarget,
    SymbolKind,
};

pub type Elf<'a> = ElfFile64<'a>;

/// What the dynamic linker puts in a word.
#[derive(Clone, Copy)]
pub enum Linked<'a> {
    Address(u64),
    /// With its address, if this module defines it.
    Symbol(&'a str, Option<u64>),
}

pub struct Image<'a> {
    pub elf: Elf<'a>,
    segments: Vec<(u64, &'a [u8])>,
    /// By address.
    pub functions: Vec<(u64, &'a str)>,
    linked: HashMap<u64, Linked<'a>>,
}

impl<'a> Image<'a> {
    pub fn parse(bytes: &'a [u8]) -> Option<Self> {
        let elf = Elf::parse(bytes).ok().filter(|elf| elf.architecture() == Architecture::X86_64)?;
        let segments =
            elf.segments().filter_map(|segment| Some((segment.address(), segment.data().ok()?))).collect();
        Some(Self { elf, segments, functions: Vec::new(), linked: HashMap::default() })
    }

    /// Needed for all that speaks of names. It is skipped for the many modules that are not recorded.
    pub fn read_symbols(&mut self) {
        let defined =
            self.elf.symbols().filter(|symbol| symbol.kind() == SymbolKind::Text && symbol.is_definition());
        self.functions = defined.filter_map(|symbol| Some((symbol.address(), symbol.name().ok()?))).collect();
        self.functions.sort_unstable_by_key(|(address, _)| *address);
        let dynamic = self.elf.dynamic_symbol_table();
        for (address, relocation) in self.elf.dynamic_relocations().into_iter().flatten() {
            let linked = match relocation.target() {
                RelocationTarget::Symbol(index) => {
                    let Some(symbol) = dynamic.and_then(|table| table.symbol_by_index(index).ok()) else {
                        continue;
                    };
                    Linked::Symbol(
                        symbol.name().unwrap_or_default(),
                        symbol.is_definition().then(|| symbol.address()),
                    )
                }
                _ => Linked::Address(relocation.addend() as u64),
            };
            self.linked.insert(address, linked);
        }
    }

    /// From `address` to the end of its segment.
    pub fn bytes_from(&self, address: u64) -> Option<&'a [u8]> {
        self.segments.iter().find_map(|(start, bytes)| {
            bytes.get(usize::try_from(address.checked_sub(*start)?).ok()?..).filter(|rest| !rest.is_empty())
        })
    }

    pub fn bytes(&self, range: &Range<u64>) -> Option<&'a [u8]> {
        self.bytes_from(range.start)?.get(..usize::try_from(range.end.checked_sub(range.start)?).ok()?)
    }

    pub fn array<const N: usize>(&self, address: u64) -> Option<[u8; N]> {
        self.bytes_from(address)?.first_chunk().copied()
    }

    pub fn extent(&self) -> Range<u64> {
        let start = self.elf.segments().map(|segment| segment.address()).min().unwrap_or(0);
        start..self.elf.segments().map(|segment| segment.address() + segment.size()).max().unwrap_or(0)
    }

    pub fn section(&self, name: &str) -> Option<Range<u64>> {
        self.elf.section_by_name(name).map(|section| section.address()..section.address() + section.size())
    }

    pub fn function_at(&self, address: u64) -> Option<&'a str> {
        let found = self.functions.binary_search_by_key(&address, |(address, _)| *address).ok()?;
        Some(self.functions[found].1)
    }

    pub fn next_function_after(&self, address: u64) -> Option<u64> {
        self.functions
            .get(self.functions.partition_point(|(start, _)| *start <= address))
            .map(|(start, _)| *start)
    }

    pub fn linked(&self, word: u64) -> Option<Linked<'a>> {
        self.linked.get(&word).copied()
    }

    /// The words that the loader fills with this address.
    pub fn words_holding(&self, address: u64) -> impl Iterator<Item = u64> {
        let holds = move |linked: &Linked<'_>| matches!(linked, Linked::Address(held) if *held == address);
        self.linked.iter().filter(move |(_, linked)| holds(linked)).map(|(word, _)| *word)
    }

    /// The address in this module that a word holds once it is loaded.
    pub fn address_in(&self, word: u64) -> Option<u64> {
        match self.linked(word) {
            Some(Linked::Symbol(_, address)) => address,
            Some(Linked::Address(address)) => Some(address),
            None => self.array(word).map(u64::from_le_bytes),
        }
    }

    /// The function that a call through this word reaches.
    pub fn function_in(&self, word: u64) -> Option<&'a str> {
        match self.linked(word) {
            Some(Linked::Symbol(name, _)) => Some(name),
            Some(Linked::Address(address)) => self.function_at(address),
            None => self.function_at(u64::from_le_bytes(self.array(word)?)),
        }
    }

    /// The function that a direct call reaches, also through a stub of the linkage table.
    pub fn callee_at(&self, address: u64) -> Option<&'a str> {
        self.function_at(address).or_else(|| {
            let stub: [u8; 16] = self.array(address)?;
            // The stub's `jmp [rip + word]` may follow an `endbr64` and a `bnd` prefix.
            let jump = [0, 1, 4, 5].into_iter().find(|at| stub[*at..].starts_with(&[0xff, 0x25]))?;
            let distance = i32::from_le_bytes(*stub[jump + 2..].first_chunk()?);
            self.function_in((address + jump as u64 + 6).wrapping_add_signed(distance.into()))
        })
    }

    /// The sanitizer that the module was built with.
    pub fn sanitizer(&self) -> Option<&'static str> {
        let mut symbols = self.elf.dynamic_symbols().chain(self.elf.symbols());
        symbols.find_map(|symbol| match symbol.name().ok()? {
            "__asan_init" => Some("AddressSanitizer"),
            "__tsan_init" => Some("ThreadSanitizer"),
            "__msan_init" => Some("MemorySanitizer"),
            "__lsan_init" => Some("LeakSanitizer"),
            "__hwasan_init" => Some("HWAddressSanitizer"),
            _ => None,
        })
    }

    /// Whether it starts without the dynamic linker, which is what loads the probe.
    pub fn is_static(&self) -> bool {
        self.elf.entry() != 0
            && self.elf.section_by_name(".interp").is_none()
            && self.elf.section_by_name(".text").is_some()
    }
}
