//! Reads a value into a tree, nearest parts first, up to the limits. It runs no Python code, allocates
//! no object and changes no reference count.

use alloc::string::String;
use alloc::vec::Vec;

use super::guards::Guards;
use super::types::Types;
use crate::python::address_map::spread;
use crate::python::raw::{At, NULL};
use crate::wire::python::{Form, WHOLE};

const RECENT: usize = 256;

#[derive(Clone, Copy)]
pub struct Limits {
    pub depth: u32,
    pub items: usize,
    pub characters: usize,
    pub nodes: usize,
}

/// Values are taken to be equal if their hashes are, so it has 128 bits.
pub type Hash = [u64; 2];

#[inline]
pub fn mix(hash: Hash, [a, b]: [u64; 2]) -> Hash {
    let fold = |left: u64, right: u64| {
        let product = u128::from(left) * u128::from(right);
        product as u64 ^ (product >> 64) as u64
    };
    [
        fold(hash[0] ^ a ^ 0x243f_6a88_85a3_08d3, hash[1].rotate_left(29) ^ b ^ 0x9319_8a2e_0370_7345),
        fold(hash[1] ^ b ^ 0xa409_3822_299f_31d1, hash[0].rotate_left(17) ^ a ^ 0xc82e_fa98_ec4e_6c89),
    ]
}

#[inline]
fn mix_bytes(hash: Hash, bytes: &[u8]) -> Hash {
    let word = |bytes: &[u8]| match (bytes.first_chunk(), bytes.first_chunk().zip(bytes.last_chunk())) {
        (Some(whole), _) => u64::from_le_bytes(*whole),
        (_, Some((low, high))) => {
            u64::from(u32::from_le_bytes(*low)) | u64::from(u32::from_le_bytes(*high)) << 32
        }
        _ => bytes.iter().fold(0, |word, byte| word << 8 | u64::from(*byte)),
    };
    bytes
        .chunks(16)
        .fold(hash, |hash, chunk| mix(hash, [word(chunk), word(chunk.get(8..).unwrap_or_default())]))
}

/// What a parent calls a child.
#[derive(Clone, Copy)]
pub enum Name {
    Fixed(&'static str),
    /// A string that has been hashed.
    Key(At),
}

pub const UNNAMED: Name = Name::Fixed("");

#[inline]
fn identity(text: &'static str) -> u64 {
    text.as_ptr() as u64 ^ (text.len() as u64) << 48
}

/// What is yet to be read for a node.
#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    Object,
    /// The items of a container that has attributes as well.
    Items,
    /// Those of a numpy array along this axis, from `Node::data` on.
    Axis(u8),
    Nothing,
}

#[derive(Clone, Copy)]
pub struct Node {
    pub object: At,
    pub name: Name,
    pub type_name: &'static str,
    pub label: &'static str,
    /// A leaf's bytes, or null if they are in `Walk::text`.
    pub data: At,
    /// The true length if it is cut.
    pub length: u64,
    pub hash: Hash,
    /// Of its children, or of its bytes.
    pub first: u32,
    pub count: u32,
    pub parent: u32,
    pub depth: u8,
    pub form: Form,
    pub part: Part,
    pub is_pinned: bool,
}

impl Node {
    #[inline]
    pub fn is_leaf(&self) -> bool {
        (self.form as u8) < Form::Record as u8
    }

    #[inline]
    fn plain_shape(&self) -> Hash {
        [identity(self.type_name), identity(self.label) ^ (self.form as u64) << 58]
    }
}

pub struct Walk {
    pub nodes: Vec<Node>,
    pub guards: Guards,
    pub types: Types,
    pub limits: Limits,
    /// Leaves that had to be put together.
    pub text: String,
    /// The entries of the dictionary that is being read.
    pub pairs: Vec<(At, At)>,
    /// Some of it can be changed in place.
    pub may_change: bool,
    /// By address: the node that first had this object, if it is this walk's.
    recent: [u32; RECENT],
}

impl Walk {
    pub const fn new() -> Self {
        Self {
            nodes: Vec::new(),
            guards: Guards::new(),
            types: Types::new(),
            limits: Limits { depth: 0, items: 0, characters: 0, nodes: 0 },
            text: String::new(),
            pairs: Vec::new(),
            may_change: false,
            recent: [0; RECENT],
        }
    }

    /// Gives the value's hash. `is_pinned`: the root needs no guards if it cannot change.
    #[inline(never)]
    pub fn run(&mut self, root: At, limits: &Limits, is_pinned: bool) -> Hash {
        self.nodes.clear();
        self.guards.list.clear();
        self.text.clear();
        (self.limits, self.may_change) = (*limits, false);
        self.push(0, 0, root, UNNAMED, is_pinned);
        let mut next = 0;
        while next < self.nodes.len() {
            self.read(next);
            next += 1;
        }
        for index in (0..next).rev() {
            let node = &self.nodes[index];
            if !node.is_leaf() {
                let start = mix(self.shape(node), [node.length, node.count.into()]);
                self.nodes[index].hash =
                    self.children(node).iter().fold(start, |hash, child| mix(hash, child.hash));
            }
        }
        self.nodes[0].hash
    }

    #[inline]
    pub fn children(&self, node: &Node) -> &[Node] {
        &self.nodes[node.first as usize..][..node.count as usize]
    }

    /// The children whose names are part of its shape.
    #[inline]
    pub fn fields(&self, node: &Node) -> &[Node] {
        if matches!(node.form, Form::Record | Form::Member) { self.children(node) } else { &[] }
    }

    #[inline]
    pub fn shape(&self, node: &Node) -> Hash {
        let names = self.fields(node).iter().map(|child| match child.name {
            Name::Fixed(name) => identity(name),
            Name::Key(key) => key.word(24) as u64,
        });
        let names = names
            .fold(1, |hash: u64, name| (hash.rotate_left(29) ^ name).wrapping_mul(0x9e37_79b9_7f4a_7c15));
        mix(node.plain_shape(), [names, 0])
    }

    #[inline]
    pub fn bytes(&self, node: &Node) -> &[u8] {
        match node.data {
            NULL => &self.text.as_bytes()[node.first as usize..][..node.count as usize],
            start => start.bytes(node.count as usize),
        }
    }

    #[inline]
    fn push(&mut self, parent: usize, depth: u8, object: At, name: Name, is_pinned: bool) {
        self.nodes.push(Node {
            object,
            name,
            type_name: "",
            label: "",
            data: NULL,
            length: WHOLE,
            hash: [0; 2],
            first: 0,
            count: 0,
            parent: parent as u32,
            depth,
            form: Form::Missing,
            part: Part::Object,
            is_pinned,
        });
    }

    #[inline]
    pub fn add_child(&mut self, parent: usize, object: At, name: Name, is_pinned: bool) -> usize {
        self.push(parent, self.nodes[parent].depth + 1, object, name, is_pinned);
        self.nodes.len() - 1
    }

    /// Adds a child that stands for no object, and that the caller completes.
    pub fn add_part(&mut self, parent: usize, name: Name, type_name: &'static str, part: Part) -> usize {
        let child = self.add_child(parent, self.nodes[parent].object, name, false);
        (self.nodes[child].type_name, self.nodes[child].part) = (type_name, part);
        child
    }

    /// How many more children the node may have.
    #[inline]
    pub fn room(&self, index: usize) -> usize {
        let is_deepest = u32::from(self.nodes[index].depth) >= self.limits.depth;
        if is_deepest { 0 } else { self.limits.nodes.saturating_sub(self.nodes.len()) }
    }

    /// Makes the nodes from `first` on the children. `length` counts if they are not `is_whole`.
    #[inline]
    pub fn close(&mut self, index: usize, form: Form, first: usize, is_whole: bool, length: usize) {
        let count = self.nodes.len() - first;
        let node = &mut self.nodes[index];
        (node.form, node.first, node.count) = (form, first as u32, count as u32);
        node.length = if is_whole { WHOLE } else { length as u64 };
    }

    /// Makes a leaf of bytes that stay where they are.
    #[inline]
    pub fn leaf(&mut self, index: usize, form: Form, bytes: &[u8], length: u64) {
        self.hashed_leaf(index, form, bytes, length, None);
    }

    /// `content`: a hash of the bytes, if there is one already.
    #[inline]
    pub fn hashed_leaf(&mut self, index: usize, form: Form, bytes: &[u8], length: u64, content: Option<u64>) {
        let node = &mut self.nodes[index];
        (node.form, node.data, node.count, node.length) =
            (form, At(bytes.as_ptr() as usize), bytes.len() as u32, length);
        let start = mix(node.plain_shape(), [length ^ (bytes.len() as u64) << 40, content.unwrap_or(0)]);
        node.hash = if content.is_some() { start } else { mix_bytes(start, bytes) };
    }

    /// Makes a leaf of what `write` adds to the text.
    pub fn written_leaf(
        &mut self,
        index: usize,
        form: Form,
        write: impl FnOnce(&mut String, &mut Guards) -> Option<()>,
    ) {
        let first = self.text.len();
        if write(&mut self.text, &mut self.guards).is_none() {
            return self.missing(index, "not initialised");
        }
        let (bytes, node) = (&self.text.as_bytes()[first..], &mut self.nodes[index]);
        (node.form, node.data, node.first, node.count) = (form, NULL, first as u32, bytes.len() as u32);
        node.hash = mix_bytes(mix(node.plain_shape(), [bytes.len() as u64, 0]), bytes);
    }

    pub fn missing(&mut self, index: usize, reason: &'static str) {
        self.nodes[index].label = "";
        self.leaf(index, Form::Missing, reason.as_bytes(), WHOLE);
    }

    #[inline]
    fn is_inside_itself(&self, index: usize) -> bool {
        let (object, mut above) = (self.nodes[index].object, index);
        while above != 0 {
            above = self.nodes[above].parent as usize;
            if self.nodes[above].object == object {
                return true;
            }
        }
        false
    }

    /// An object that has come up before is guarded already, as far as it is shown here, which is no
    /// nearer. Gives true if it is a scalar, which needs no reading either.
    #[inline]
    fn repeat_earlier(&mut self, index: usize) -> bool {
        let (before, rest) = self.nodes.split_at_mut(index);
        let (node, recent) = (&mut rest[0], &mut self.recent);
        let slot = &mut recent[spread(node.object, RECENT)];
        let Some(earlier) =
            before.get(*slot as usize).filter(|it| it.object == node.object && it.part == Part::Object)
        else {
            *slot = index as u32;
            return false;
        };
        node.is_pinned = true;
        let is_scalar = earlier.is_leaf() && earlier.form != Form::Missing;
        if is_scalar {
            *node = Node { name: node.name, ..*earlier };
        }
        is_scalar
    }

    #[inline]
    pub fn read(&mut self, index: usize) {
        let (object, part) = (self.nodes[index].object, self.nodes[index].part);
        if object == NULL {
            return self.missing(index, "not initialised");
        }
        if part == Part::Object && self.repeat_earlier(index) {
            return;
        }
        let (class, is_pinned) = (self.types.get(object.class()), self.nodes[index].is_pinned);
        match part {
            Part::Object => self.nodes[index].type_name = &class.name,
            Part::Items => return self.read_items(index, class),
            Part::Axis(axis) => return self.read_axis(index, axis.into()),
            Part::Nothing => return,
        }
        if class.kind.is_scalar() {
            self.guards.is_pinned = is_pinned && class.kind.is_immutable();
            self.read_scalar(index, class);
            self.guards.is_pinned = false;
        } else if self.is_inside_itself(index) {
            self.missing(index, "cycle");
        } else {
            self.nodes[index].label = if class.is_literal { "" } else { &class.name };
            self.read_compound(index, class);
        }
    }
}
