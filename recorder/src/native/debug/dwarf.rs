//! DWARF as a tree that can be walked in any direction, wherever its units are kept.

use std::borrow::Cow;
use std::cell::{Cell, OnceCell};
use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use foldhash::HashMap;
use gimli::{
    AttributeValue, DebugTypeSignature, DwAt, DwTag, EndianSlice, LittleEndian, UnitOffset, UnitType,
};
use object::read::elf::ElfSection64;
use object::{Object, ObjectSection};
use typed_arena::Arena;

use super::cycles::{self, Finite};
use super::image::Elf;

pub type Reader<'a> = EndianSlice<'a, LittleEndian>;
pub type Value<'a> = AttributeValue<Reader<'a>>;
/// Holds decompressed sections and the files of split debug information.
pub type Storage = Arena<Vec<u8>>;

pub struct Dwarf<'a> {
    pub units: Vec<Unit<'a>>,
    /// A `.dwo` file that the module names but that could not be read.
    pub missing_part: Option<PathBuf>,
    /// None of it is in another file.
    pub is_self_contained: bool,
    /// How many of the units are in the module's own `.debug_info`. They come first.
    in_main_section: usize,
    /// The types that have a unit to themselves.
    by_signature: HashMap<DebugTypeSignature, (usize, UnitOffset)>,
}

/// A unit with the sections that it refers to.
type Located<'a> = (Rc<gimli::Dwarf<Reader<'a>>>, Rc<gimli::Unit<Reader<'a>>>);

pub struct Unit<'a> {
    /// Where the line table is. For split debug information the entries are elsewhere.
    pub skeleton: Located<'a>,
    split: Option<Located<'a>>,
    tree: OnceCell<Vec<Node>>,
}

struct Node {
    offset: u32,
    parent: u32,
    /// The index after its last descendant.
    end: u32,
    tag: DwTag,
    finite: Cell<Finite>,
}

pub fn path_of(bytes: Reader<'_>) -> &Path {
    Path::new(OsStr::from_bytes(bytes.slice()))
}

fn section<'a>(elf: &Elf<'a>, name: Option<&str>, storage: &'a Storage) -> Result<Reader<'a>, gimli::Error> {
    let first = name.and_then(|name| elf.section_by_name(name));
    let mut data = first.as_ref().and_then(|first| first.uncompressed_data().ok()).unwrap_or_default();
    // A `.dwo` file is not linked, so each of its units may still have a section of its own.
    let is_more = |other: &ElfSection64<'a, '_>| {
        other.name().ok() == name && Some(other.index()) != first.as_ref().map(ObjectSection::index)
    };
    for more in elf.sections().filter(|other| first.is_some() && is_more(other)) {
        data.to_mut().extend_from_slice(&more.uncompressed_data().unwrap_or_default());
    }
    let bytes = match data {
        Cow::Borrowed(bytes) => bytes,
        Cow::Owned(bytes) => storage.alloc(bytes),
    };
    Ok(Reader::new(bytes, LittleEndian))
}

fn open<'a>(path: &Path, storage: &'a Storage) -> Option<Elf<'a>> {
    Elf::parse(storage.alloc(std::fs::read(path).ok()?).as_slice()).ok()
}

/// The file that `objcopy --only-keep-debug` made, if the module names one that lies beside it.
fn separate_file<'a>(elf: &Elf<'a>, path: &Path, storage: &'a Storage) -> Option<Elf<'a>> {
    let name = OsStr::from_bytes(elf.gnu_debuglink().ok()??.0);
    let folder = path.parent()?;
    let mut candidates = [folder.join(name), folder.join(".debug").join(name)].into_iter();
    candidates
        .find_map(|path| open(&path, storage).filter(|other| other.build_id().ok() == elf.build_id().ok()))
}

impl<'a> Dwarf<'a> {
    pub fn load(elf: &Elf<'a>, path: &Path, storage: &'a Storage) -> gimli::Result<Self> {
        let separate =
            elf.section_by_name(".debug_info").is_none().then(|| separate_file(elf, path, storage)).flatten();
        let elf = separate.as_ref().unwrap_or(elf);
        let mut main = gimli::Dwarf::load(|id| section(elf, Some(id.name()), storage))?;
        main.populate_abbreviations_cache(gimli::AbbreviationsCacheStrategy::Duplicates);
        let main = Rc::new(main);

        let package = OnceCell::new();
        let open_package = || {
            let elf = open(Path::new(&[path.as_os_str(), OsStr::new(".dwp")].join(OsStr::new(""))), storage)?;
            let empty = Reader::new(&[], LittleEndian);
            gimli::DwarfPackage::load(|id| section(&elf, id.dwo_name(), storage), empty).ok()
        };
        let (mut units, mut type_units, mut missing_part) = (Vec::new(), Vec::new(), None);
        let unit_of = |header| -> gimli::Result<Unit<'a>> {
            Ok(Unit {
                skeleton: (Rc::clone(&main), Rc::new(main.unit(header)?)),
                split: None,
                tree: OnceCell::new(),
            })
        };
        let mut headers = main.units();
        while let Some(header) = headers.next()? {
            let mut unit = unit_of(header)?;
            let skeleton = Rc::clone(&unit.skeleton.1);
            if let (Some(id), Some(name)) = (skeleton.dwo_id, skeleton.dwo_name()?) {
                let name = path_of(main.attr_string(&skeleton, name)?);
                let folder = skeleton.comp_dir.map(path_of).unwrap_or(Path::new(""));
                let packed =
                    package.get_or_init(open_package).as_ref().and_then(|all| all.find_cu(id, &main).ok()?);
                // The build's folder may have been renamed in the debug information.
                let places = [folder].into_iter().chain(path.ancestors().skip(1));
                let files = places.filter_map(|folder| open_part(&folder.join(name), &main, storage));
                let mut parts = packed.into_iter().chain(files).map(|part| units_in(Rc::new(part)));
                let found = parts.find(|part| part.iter().any(|(_, full)| full.dwo_id == Some(id)));
                for (dwarf, mut full) in found.into_iter().flatten() {
                    full.copy_relocated_attributes(&skeleton);
                    if full.dwo_id == Some(id) {
                        unit.split = Some((dwarf, Rc::new(full)));
                    } else {
                        let (skeleton, split) = (unit.skeleton.clone(), Some((dwarf, Rc::new(full))));
                        type_units.push(Unit { skeleton, split, tree: OnceCell::new() });
                    }
                }
                if unit.split.is_none() {
                    missing_part = Some(folder.join(name));
                }
            }
            units.push(unit);
        }
        let in_main_section = units.len();
        let mut headers = main.type_units();
        while let Some(header) = headers.next()? {
            units.push(unit_of(header)?);
        }
        units.append(&mut type_units);
        let signed = |(index, unit): (usize, &Unit<'a>)| match unit.entries().header.type_() {
            UnitType::Type { type_signature, type_offset }
            | UnitType::SplitType { type_signature, type_offset } => {
                Some((type_signature, (index, type_offset)))
            }
            _ => None,
        };
        let by_signature = units.iter().enumerate().filter_map(signed).collect();
        let is_self_contained =
            separate.is_none() && units.iter().all(|unit| unit.skeleton.1.dwo_id.is_none());
        Ok(Self { units, missing_part, is_self_contained, in_main_section, by_signature })
    }

    pub fn root(&'a self, unit: usize) -> Die<'a> {
        Die { dwarf: self, unit: unit as u32, index: 0 }
    }
}

/// Those that can be read.
fn units_in<'a>(
    part: Rc<gimli::Dwarf<Reader<'a>>>,
) -> Vec<(Rc<gimli::Dwarf<Reader<'a>>>, gimli::Unit<Reader<'a>>)> {
    let (mut units, mut types) = (part.units(), part.type_units());
    let headers =
        std::iter::from_fn(|| units.next().ok()?).chain(std::iter::from_fn(|| types.next().ok()?));
    headers.filter_map(|header| Some((Rc::clone(&part), part.unit(header).ok()?))).collect()
}

fn open_part<'a>(
    path: &Path,
    main: &gimli::Dwarf<Reader<'a>>,
    storage: &'a Storage,
) -> Option<gimli::Dwarf<Reader<'a>>> {
    let elf = open(path, storage)?;
    let mut part = gimli::Dwarf::load(|id| section(&elf, id.dwo_name(), storage)).ok()?;
    part.make_dwo(main);
    Some(part)
}

impl<'a> Unit<'a> {
    pub fn entries(&self) -> gimli::UnitRef<'_, Reader<'a>> {
        let (dwarf, unit) = self.split.as_ref().unwrap_or(&self.skeleton);
        unit.unit_ref(dwarf)
    }

    /// The names of the unit's outermost variables, if rustc's vtables may be among them. This is
    /// cheaper than building the tree.
    pub fn vtable_names(&self) -> Vec<&'a str> {
        let (unit, mut names) = (self.entries(), Vec::new());
        let mut kinds =
            (1..).map_while(|code| unit.abbreviations.get(code)).flat_map(gimli::Abbreviation::attributes);
        let has_vtables = kinds.any(|attribute| attribute.name() == gimli::DW_AT_containing_type);
        let mut read = || -> gimli::Result<()> {
            let mut entries = unit.unit.entries_raw(None)?;
            while has_vtables && !entries.is_empty() {
                let (offset, depth) = (entries.next_offset(), entries.next_depth());
                let Some(abbreviation) = entries.read_abbreviation()? else { continue };
                entries.skip_attributes(abbreviation.attributes())?;
                if depth == 1
                    && abbreviation.tag() == gimli::DW_TAG_variable
                    && let Some(name) = unit.entry(offset)?.attr_value(gimli::DW_AT_name)
                {
                    names.extend(unit.attr_string(name)?.to_string().ok());
                }
            }
            Ok(())
        };
        read().ok();
        names
    }

    /// It always has a root. That of a damaged unit is empty.
    fn tree(&self) -> &[Node] {
        self.tree.get_or_init(|| {
            let (mut nodes, mut open) = (Vec::<Node>::new(), Vec::<u32>::new());
            let mut read = || -> gimli::Result<()> {
                let mut entries = self.entries().unit.entries_raw(None)?;
                while !entries.is_empty() {
                    let (offset, index) = (entries.next_offset().0 as u32, nodes.len() as u32);
                    let Some(abbreviation) = entries.read_abbreviation()? else {
                        open.pop().into_iter().for_each(|closed| nodes[closed as usize].end = index);
                        continue;
                    };
                    entries.skip_attributes(abbreviation.attributes())?;
                    let parent = open.last().copied().unwrap_or(0);
                    nodes.push(Node {
                        offset,
                        parent,
                        end: index + 1,
                        tag: abbreviation.tag(),
                        finite: Cell::default(),
                    });
                    if abbreviation.has_children() {
                        open.push(index);
                    }
                }
                Ok(())
            };
            if read().is_err() || nodes.is_empty() {
                nodes = vec![Node {
                    offset: 0,
                    parent: 0,
                    end: 1,
                    tag: gimli::DW_TAG_null,
                    finite: Cell::default(),
                }];
            }
            nodes
        })
    }
}

/// One entry of the debug information.
#[derive(Clone, Copy)]
pub struct Die<'a> {
    pub dwarf: &'a Dwarf<'a>,
    pub unit: u32,
    pub index: u32,
}

pub type DieKey = (u32, u32);

impl<'a> Die<'a> {
    pub fn key(self) -> DieKey {
        (self.unit, self.index)
    }

    pub fn entries(self) -> gimli::UnitRef<'a, Reader<'a>> {
        self.dwarf.units[self.unit as usize].entries()
    }

    fn node(self) -> &'a Node {
        &self.dwarf.units[self.unit as usize].tree()[self.index as usize]
    }

    pub fn tag(self) -> DwTag {
        self.node().tag
    }

    pub fn parent(self) -> Option<Self> {
        (self.index != 0).then(|| Self { index: self.node().parent, ..self })
    }

    pub fn children(self) -> impl Iterator<Item = Self> + 'a {
        let end = self.node().end;
        let child = move |index: u32| (index < end).then_some(Self { index, ..self });
        std::iter::successors(child(self.index + 1), move |previous| child(previous.node().end))
    }

    pub fn children_tagged(self, tag: DwTag) -> impl Iterator<Item = Self> + 'a {
        self.children().filter(move |child| child.tag() == tag)
    }

    pub fn descendants(self) -> impl Iterator<Item = Self> + 'a {
        (self.index + 1..self.node().end).map(move |index| Self { index, ..self })
    }

    pub fn own(self, name: DwAt) -> Option<Value<'a>> {
        let offset = UnitOffset(self.node().offset as usize);
        let mut entries = self.entries().unit.entries_raw(Some(offset)).ok()?;
        let specs = entries.read_abbreviation().ok()??.attributes();
        let position = specs.iter().position(|spec| spec.name() == name)?;
        entries.skip_attributes(&specs[..position]).ok()?;
        Some(entries.read_attribute(specs[position]).ok()?.value())
    }

    /// This entry, then those that it completes: an inlined function's origin, a method's declaration.
    pub fn lineage(self) -> impl Iterator<Item = Self> + 'a {
        let earlier = |die: &Self| {
            let links = [gimli::DW_AT_abstract_origin, gimli::DW_AT_specification, gimli::DW_AT_signature];
            let links = &links[..if die.dwarf.by_signature.is_empty() { 2 } else { 3 }];
            die.follow(links.iter().find_map(|link| die.own(*link))?)
        };
        std::iter::once(self)
            .chain(std::iter::once_with(move || std::iter::successors(earlier(&self), earlier)).flatten())
            .take(8)
    }

    /// The attribute, and the entry of the lineage that has it.
    pub fn find(self, name: DwAt) -> Option<(Self, Value<'a>)> {
        self.lineage().find_map(|die| Some((die, die.own(name)?)))
    }

    pub fn text(self, name: DwAt) -> Option<&'a str> {
        let (die, value) = self.find(name)?;
        die.entries().attr_string(value).ok()?.to_string().ok()
    }

    pub fn name(self) -> Option<&'a str> {
        self.text(gimli::DW_AT_name)
    }

    pub fn number(self, name: DwAt) -> Option<u64> {
        self.find(name)?.1.udata_value()
    }

    pub fn flag(self, name: DwAt) -> bool {
        matches!(self.find(name), Some((_, AttributeValue::Flag(true))))
    }

    pub fn reference(self, name: DwAt) -> Option<Self> {
        let (die, value) = self.find(name)?;
        die.follow(value)
    }

    pub fn type_die(self) -> Option<Self> {
        self.named_type().filter(|named| cycles::is_finite(*named))
    }

    pub(super) fn finite(self) -> &'a Cell<Finite> {
        &self.node().finite
    }

    pub(super) fn named_type(self) -> Option<Self> {
        let named = self.reference(gimli::DW_AT_type)?;
        if self.dwarf.by_signature.is_empty() {
            return Some(named);
        }
        // The entry may only stand in for a type that has its own unit.
        named.own(gimli::DW_AT_signature).and_then(|signature| named.follow(signature)).or(Some(named))
    }

    fn follow(self, value: Value<'a>) -> Option<Self> {
        let (unit, offset) = match value {
            AttributeValue::UnitRef(offset) => (self.unit as usize, offset),
            AttributeValue::DebugTypesRef(signature) => *self.dwarf.by_signature.get(&signature)?,
            AttributeValue::DebugInfoRef(offset) => {
                let units = &self.dwarf.units[..self.dwarf.in_main_section];
                let unit = units
                    .partition_point(|unit| unit.skeleton.1.header.offset().0 <= offset.0)
                    .checked_sub(1)?;
                (unit, offset.to_unit_offset(&units[unit].skeleton.1.header)?)
            }
            _ => return None,
        };
        let index = self.dwarf.units[unit]
            .tree()
            .binary_search_by_key(&offset.0, |node| node.offset as usize)
            .ok()?;
        Some(Self { dwarf: self.dwarf, unit: unit as u32, index: index as u32 })
    }

    pub fn ranges(self) -> Vec<Range<u64>> {
        let unit = self.entries();
        let mut found = Vec::new();
        let entry = unit.entry(UnitOffset(self.node().offset as usize));
        if let Ok(mut ranges) = entry.and_then(|entry| unit.die_ranges(&entry)) {
            while let Ok(Some(range)) = ranges.next() {
                found.push(range.begin..range.end);
            }
        }
        found
    }

    /// The namespaces, types and functions around its declaration, outermost first.
    pub fn enclosing(self) -> Vec<Self> {
        let declared = |die: Self| die.lineage().last().unwrap_or(die);
        let outward = std::iter::successors(declared(self).parent(), |die| declared(*die).parent());
        let mut found: Vec<Self> = outward
            .take(64)
            .filter(|die| die.index != 0 && die.tag() != gimli::DW_TAG_lexical_block)
            .collect();
        found.reverse();
        found
    }
}
