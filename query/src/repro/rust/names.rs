//! Finds a type's definition from its bare name, and spells it as the test's module can reach it.

use std::cell::RefCell;
use std::rc::Rc;

use backstory_store::Value;
use backstory_store::model::{FileId, ShapeKind};
use foldhash::HashMap;

use super::source::{Body, Declarations, Definition, Field, Visibility, parsing};
use super::types::Type;
use crate::run::Run;

/// The standard library's types that a test can make, by module.
const STANDARD: [(&str, &str); 14] = [
    ("", "bool char str f32 f64 i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize"),
    ("", "String Vec Box Option Result Send Sync"),
    ("std::collections::", "VecDeque LinkedList BinaryHeap HashMap HashSet BTreeMap BTreeSet"),
    ("std::rc::", "Rc"),
    ("std::sync::", "Arc Mutex RwLock"),
    ("std::cell::", "Cell RefCell UnsafeCell"),
    ("std::borrow::", "Cow"),
    ("std::path::", "Path PathBuf"),
    ("std::ffi::", "OsStr OsString"),
    ("std::time::", "Duration"),
    ("std::ops::", "Range RangeInclusive"),
    ("std::marker::", "PhantomData"),
    ("std::cmp::", "Ordering Reverse"),
    ("std::num::", "Wrapping Saturating"),
];

pub(super) struct Names<'a> {
    run: &'a Run<'a>,
    /// Where the test lies: its file, and the modules within that.
    pub home: (FileId, Vec<String>),
    parsed: RefCell<HashMap<FileId, Rc<Declarations>>>,
    defined: RefCell<HashMap<String, Found>>,
    recorded: RefCell<HashMap<String, Type>>,
}

type Found = Rc<[(FileId, Definition)]>;

/// A struct, or one variant of an enum.
pub(super) struct Form {
    pub path: String,
    pub is_variant: bool,
    pub brackets: (&'static str, &'static str),
    pub fields: Vec<Field>,
    /// The fields that the test cannot name.
    pub hidden: Vec<bool>,
    pub file: FileId,
}

impl<'a> Names<'a> {
    pub fn new(run: &'a Run<'a>, file: FileId) -> Self {
        let (parsed, defined, recorded) = Default::default();
        Self { run, home: (file, Vec::new()), parsed, defined, recorded }
    }

    fn source(&self, file: FileId) -> &'a str {
        self.run.recording.source(file).ok().flatten().unwrap_or_default()
    }

    pub fn declarations(&self, file: FileId) -> Rc<Declarations> {
        let mut parsed = self.parsed.borrow_mut();
        parsed.entry(file).or_insert_with(|| Declarations::parse(self.source(file)).into()).clone()
    }

    pub fn recorded(&self, type_name: &str) -> Type {
        let parse = || parsing(|| Type::parse(type_name)).unwrap_or(Type::Unknown);
        self.recorded.borrow_mut().entry(type_name.to_owned()).or_insert_with(parse).clone()
    }

    /// Only the files that seem to define the name are parsed.
    fn definitions(&self, name: &str) -> Found {
        let find = || {
            let starts = ["struct", "enum", "type", "trait"].map(|keyword| format!("{keyword} {name}"));
            let files = (0..self.run.files.len() as u32).map(FileId).filter(|&file| {
                self.run.path(file).ends_with(".rs") && starts.iter().any(|it| self.source(file).contains(it))
            });
            let named = |file| {
                let all = self.declarations(file);
                Vec::from_iter(
                    all.definitions.iter().filter(|it| it.name == name).map(|it| (file, it.clone())),
                )
            };
            files.flat_map(named).collect()
        };
        self.defined.borrow_mut().entry(name.to_owned()).or_insert_with(find).clone()
    }

    /// The folder or file of a file's crate, and the path of a module of that file within the crate.
    fn locate(&self, file: FileId, inner: &[String]) -> (&'a str, Vec<String>) {
        let path = self.run.path(file);
        let start = path.rfind("/src/").map(|at| at + 1).or(path.starts_with("src/").then_some(0));
        let Some(start) = start.filter(|_| !path.contains("src/bin/")) else { return (path, inner.to_vec()) };
        let mut modules: Vec<_> =
            path[start + 4..].trim_end_matches(".rs").split('/').map(str::to_owned).collect();
        if modules.last().is_some_and(|last| last == "mod") || modules == ["lib"] || modules == ["main"] {
            modules.pop();
        }
        (&path[..start], [&modules, inner].concat())
    }

    /// The path before a name that a file imports.
    fn import(&self, file: FileId, modules: Option<&[String]>, name: &str) -> Option<String> {
        let declarations = self.declarations(file);
        let mut imports =
            declarations.imports.iter().filter(|it| modules.is_none_or(|modules| it.0 == modules));
        imports.find(|it| it.1 == name).map(|it| it.2.clone())
    }

    /// Of several definitions of a name, the one that `file` means by it.
    fn meant<'d>(
        &self,
        file: FileId,
        all: Vec<&'d (FileId, Definition)>,
    ) -> Option<&'d (FileId, Definition)> {
        // Types of one name in one module are one type under different `cfg`s, and are written alike.
        let only = |list: Vec<&'d (FileId, Definition)>| {
            let (first, others) = list.split_first()?;
            let is_twin = |(home, it): &&(FileId, Definition)| {
                (*home, &it.modules) == (first.0, &first.1.modules) && !matches!(it.body, Body::Alias(_))
            };
            others.iter().all(is_twin).then_some(*first)
        };
        let imported = self.import(file, None, &all.first()?.1.name);
        let is_meant = |(home, definition): &&(FileId, Definition)| match &imported {
            Some(prefix) => {
                let (_, modules) = self.locate(*home, &definition.modules);
                modules.last().is_some_and(|module| prefix.ends_with(&format!("{module}::")))
            }
            None => *home == file,
        };
        only(all.clone()).or_else(|| only(all.into_iter().filter(is_meant).collect()))
    }

    fn path_to(&self, file: FileId, definition: &Definition) -> Option<String> {
        let name = &definition.name;
        let (here, there) = (self.locate(self.home.0, &self.home.1), self.locate(file, &definition.modules));
        let all = self.definitions(name);
        let is_imported = self.import(self.home.0, Some(&self.home.1), name).is_some()
            && self.meant(self.home.0, all.iter().collect()).is_some_and(|it| it.0 == file);
        if here == there || is_imported {
            return Some(name.clone());
        }
        let root = match here.0 == there.0 {
            true => "crate",
            false => self.run.functions.iter().find(|it| it.file == file)?.name.split("::").next()?,
        };
        Some(format!("{root}::{}{name}", there.1.iter().flat_map(|it| [it, "::"]).collect::<String>()))
    }

    /// The path of a type of the standard library, unless `file` means another by that name.
    pub fn standard(&self, file: FileId, prefix: &str, name: &str) -> Option<String> {
        let listed = STANDARD.iter().find(|(_, names)| names.split(' ').any(|it| it == name));
        let module = listed.map(|it| it.0).or(name.starts_with("Atomic").then_some("std::sync::atomic::"))?;
        let origin = self.import(file, None, name).unwrap_or_else(|| prefix.to_owned());
        let is_foreign = matches!(name, "Mutex" | "RwLock" | "HashMap" | "HashSet")
            && !["", "std", "sync", "collections"].contains(&origin.split("::").next()?);
        let is_own = |(home, it): &(FileId, Definition)| {
            !matches!(it.body, Body::Alias(_))
                && (*home == file || !origin.is_empty() && !origin.starts_with("std"))
        };
        (!is_foreign && !self.definitions(name).iter().any(is_own)).then(|| format!("{module}{name}"))
    }

    /// A type as the test spells it.
    pub fn spell(&self, file: FileId, spelled: &Type) -> String {
        spelled.spelled(&|prefix, name| {
            self.standard(file, prefix, name).or_else(|| {
                let all = self.definitions(name);
                let real = all.iter().filter(|it| !matches!(it.1.body, Body::Alias(_)));
                self.meant(file, real.collect()).and_then(|(home, it)| self.path_to(*home, it))
            })
        })
    }

    /// What a type that `file` names stands for, if it is an alias.
    pub fn unaliased(&self, file: FileId, declared: &Type) -> Type {
        /// Aliases of one name, as of `Result`, may seem to lead to each other.
        const MOST_HOPS: usize = 8;
        let mut current = declared.clone();
        for _ in 0..MOST_HOPS {
            if current.name().is_empty() || self.standard(file, "", current.name()).is_some() {
                break;
            }
            match self.meant(file, self.definitions(current.name()).iter().collect()) {
                Some((_, Definition { body: Body::Alias(target), generics, .. })) => {
                    current = target.substituted(generics, current.parts())
                }
                _ => break,
            }
        }
        current
    }

    /// How a struct or a variant is written. `file` is where its type was named.
    pub fn form(&self, file: FileId, value: &Value) -> Result<Form, String> {
        let (shape, count) = (value.shape(), value.children().len());
        let own = self.recorded(&shape.type_name);
        let fields_of = |definition: &Definition| {
            let fields = match &definition.body {
                Body::Struct(fields) if definition.name == shape.label => fields,
                Body::Enum(variants) => &variants.iter().find(|it| it.0 == shape.label)?.1,
                _ => return None,
            };
            let mut fields = fields.clone();
            if value.kind() == ShapeKind::Record && count > 0 {
                // A field that a `cfg` left out is in the source alone.
                let named =
                    |name: &String| fields.list.iter().find(|it| it.name.trim_start_matches("r#") == name);
                fields.list = shape.fields.iter().map(|name| named(name).cloned()).collect::<Option<_>>()?;
            }
            (fields.list.len() == count).then_some(fields)
        };
        let all = self.definitions(own.name());
        let fitting: Vec<_> = all.iter().filter(|it| fields_of(&it.1).is_some()).collect();
        if fitting.is_empty() {
            return self.standard_form(file, value, &own);
        }
        let ambiguous = || format!("several types are named {}", own.name());
        let (home, definition) = self.meant(file, fitting).ok_or_else(ambiguous)?;
        let (mut fields, mut path) =
            fields_of(definition).zip(self.path_to(*home, definition)).ok_or_else(ambiguous)?;
        let is_variant = matches!(definition.body, Body::Enum(_));
        if is_variant {
            path = format!("{path}::{}", shape.label);
        }
        let generics = [&["Self".to_owned()], &definition.generics[..]].concat();
        let given = [std::slice::from_ref(&own), own.parts()].concat();
        fields.list.iter_mut().for_each(|it| it.declared = it.declared.substituted(&generics, &given));

        let (here, there) = (self.locate(self.home.0, &self.home.1), self.locate(*home, &definition.modules));
        let is_within =
            |up: usize| here.0 == there.0 && here.1.starts_with(&there.1[..there.1.len().saturating_sub(up)]);
        let hidden = fields.list.iter().map(|field| match field.visibility {
            Visibility::Module => !is_within(0),
            Visibility::Parent => !is_within(1),
            Visibility::Crate => !is_within(usize::MAX),
            Visibility::Public => false,
        });
        let hidden = hidden.collect();
        Ok(Form { path, is_variant, brackets: fields.brackets, fields: fields.list, hidden, file: *home })
    }

    fn standard_form(&self, file: FileId, value: &Value, own: &Type) -> Result<Form, String> {
        let label = value.shape().label.as_str();
        let (path, is_variant) = match (own.name(), label) {
            ("Option" | "Result", "Some" | "None" | "Ok" | "Err") => (Some(label.to_owned()), true),
            ("Ordering", "Less" | "Equal" | "Greater") => {
                (Some(format!("std::cmp::Ordering::{label}")), true)
            }
            ("PhantomData" | "Reverse" | "Wrapping" | "Saturating", _) => {
                (self.standard(file, "", own.name()), false)
            }
            _ => (None, false),
        };
        let path =
            path.ok_or_else(|| format!("the definition of {} is not recorded", value.shape().type_name))?;
        let declared = own.part(usize::from(label == "Err")).clone();
        let field = Field { name: "0".to_owned(), declared, visibility: Visibility::Public };
        let (brackets, fields) =
            if value.children().is_empty() { (("", ""), Vec::new()) } else { (("(", ")"), vec![field]) };
        Ok(Form { path, is_variant, brackets, hidden: vec![false; fields.len()], fields, file })
    }
}
