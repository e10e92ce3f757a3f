//! Enters the files, functions, variables and points of plans into the recording. Generic instances
//! and the same code in several binaries become one entry.

use backstory_store::RunWriter;
use backstory_store::model::{
    FileId, Function, FunctionId, PathId, Point, PointId, Role, SourceFile, Unrecorded, Variable, VariableId,
};
use foldhash::{HashMap, HashSet};

use crate::native::debug::names;
use crate::native::values::Shapes;
use crate::session::answer::IN_DEPENDENCY;
use crate::session::legend::Legend;

#[derive(Clone, Default)]
pub struct Catalogue {
    pub modules: Vec<Module>,
    /// The latest for each path, with a hash of its text if that was read.
    files: HashMap<String, (FileId, Option<u64>)>,
    functions: HashMap<Function, FunctionId>,
    variables: HashMap<(Variable, u16), VariableId>,
    locals: Vec<bool>,
    points: HashMap<Point, PointId>,
    paths: HashMap<(FunctionId, Vec<u32>), PathId>,
    unrecorded: HashSet<Unrecorded>,
    other_symbols: HashSet<Box<str>>,
}

#[derive(Clone)]
pub struct Module {
    pub legend: Legend,
    pub shapes: Shapes,
    /// By body.
    pub functions: Vec<FunctionId>,
    files: Vec<Option<FileId>>,
    variables: Vec<Option<VariableId>>,
    points: Vec<Option<PointId>>,
    /// For each body, by the hash of its set of lines.
    paths: Vec<HashMap<u128, PathId>>,
    /// For each body, the entry of those that was last wanted.
    last_paths: Vec<Option<(u128, PathId)>>,
}

impl Catalogue {
    pub fn add_module(&mut self, legend: Legend, writer: &mut RunWriter) {
        let (files, variables, points) = (
            vec![None; legend.files.len()],
            vec![None; legend.variables.len()],
            vec![None; legend.points.len()],
        );
        let (paths, last_paths) =
            (vec![HashMap::default(); legend.bodies.len()], vec![None; legend.bodies.len()]);
        self.modules.push(Module {
            legend,
            shapes: Shapes::default(),
            functions: Vec::new(),
            files,
            variables,
            points,
            paths,
            last_paths,
        });
        let module = self.modules.len() - 1;
        for body in 0..self.modules[module].legend.bodies.len() {
            let (file, line) = self.modules[module].legend.bodies[body].declared;
            let file = self.file(module, file.0, writer);
            let body = &self.modules[module].legend.bodies[body];
            let function = Function { name: body.name.clone(), file, line, language: body.language };
            let id = *self
                .functions
                .entry(function)
                .or_insert_with_key(|function| writer.function(function.clone()));
            self.modules[module].functions.push(id);
        }
    }

    fn file(&mut self, module: usize, index: u32, writer: &mut RunWriter) -> FileId {
        let Module { files, legend, .. } = &mut self.modules[module];
        *files[index as usize].get_or_insert_with(|| {
            let source = &mut legend.files[index as usize];
            let text = source.text.take();
            let hash = text.as_ref().map(|text| xxhash_rust::xxh3::xxh3_64(text.as_bytes()));
            // A test may write a file again and reload it.
            let is_same =
                |known: &&(FileId, Option<u64>)| known.1.zip(hash).is_none_or(|(old, new)| old == new);
            self.files.get(&source.path).filter(is_same).map(|known| known.0).unwrap_or_else(|| {
                let id = writer.file(SourceFile { text, ..source.clone() });
                self.files.insert(source.path.clone(), (id, hash));
                id
            })
        })
    }

    #[inline]
    pub fn variable(&mut self, module: usize, index: u32, writer: &mut RunWriter) -> VariableId {
        self.modules[module].variables[index as usize]
            .unwrap_or_else(|| self.add_variable(module, index as usize, writer))
    }

    #[cold]
    fn add_variable(&mut self, module: usize, index: usize, writer: &mut RunWriter) -> VariableId {
        let Module { variables, legend, functions, .. } = &mut self.modules[module];
        let own = &legend.variables[index];
        let variable = Variable {
            function: functions[own.body as usize],
            name: own.name.clone(),
            type_name: Some(own.type_name.clone()).filter(|name| !name.is_empty()),
            role: own.role,
            line: own.line,
        };
        let id = *self.variables.entry((variable, own.twin)).or_insert_with_key(|(variable, _)| {
            self.locals.push(variable.role == Role::Local);
            writer.variable(variable.clone())
        });
        variables[index] = Some(id);
        id
    }

    #[inline]
    pub fn is_local(&self, variable: VariableId) -> bool {
        self.locals[variable.0 as usize]
    }

    #[inline]
    pub fn point(&mut self, module: usize, index: u32, writer: &mut RunWriter) -> PointId {
        self.modules[module].points[index as usize].unwrap_or_else(|| self.add_point(module, index, writer))
    }

    #[cold]
    fn add_point(&mut self, module: usize, index: u32, writer: &mut RunWriter) -> PointId {
        let described = self.modules[module].legend.points[index as usize].clone();
        let mut variables = Vec::new();
        for variable in described.variables {
            let id = self.variable(module, variable, writer);
            variables.extend((!variables.contains(&id)).then_some(id));
        }
        let (function, file) = (
            self.modules[module].functions[described.body as usize],
            self.file(module, described.line.0.0, writer),
        );
        let point = Point { function, kind: described.kind, file, line: described.line.1, variables };
        let id = *self.points.entry(point).or_insert_with_key(|point| writer.point(point.clone()));
        self.modules[module].points[index as usize] = Some(id);
        id
    }

    /// `ran` has a bit for each of the body's lines.
    #[inline]
    pub fn path(&mut self, module: usize, body: u32, ran: &[u64], writer: &mut RunWriter) -> PathId {
        let Module { paths, last_paths, legend, functions, .. } = &mut self.modules[module];
        let key = ran
            .iter()
            .rev()
            .fold(0_u128, |key, word| key.wrapping_mul(0x1_0000_0000_0000_013b) ^ u128::from(*word));
        if let Some((_, path)) = last_paths[body as usize].filter(|(last, _)| *last == key) {
            return path;
        }
        let path = *paths[body as usize].entry(key).or_insert_with(|| {
            let all = legend.bodies[body as usize].lines.iter().enumerate();
            let lines = all
                .filter(|(index, _)| ran[index / 64] >> (index % 64) & 1 != 0)
                .map(|(_, line)| *line)
                .collect();
            *self
                .paths
                .entry((functions[body as usize], lines))
                .or_insert_with_key(|(function, lines)| writer.path(*function, lines))
        });
        last_paths[body as usize] = Some((key, path));
        path
    }

    pub fn add_unrecorded(
        &mut self,
        unrecorded: Vec<Unrecorded>,
        other_symbols: Vec<Box<str>>,
        writer: &mut RunWriter,
    ) {
        unrecorded.into_iter().for_each(|function| self.note_unrecorded(function, writer));
        self.other_symbols.extend(other_symbols);
    }

    fn note_unrecorded(&mut self, function: Unrecorded, writer: &mut RunWriter) {
        if !self.unrecorded.contains(&function) {
            writer.unrecorded(function.clone());
            self.unrecorded.insert(function);
        }
    }

    /// Lists the functions of dependencies and libraries, so that asking for one gets a useful answer.
    pub fn finish(&mut self, writer: &mut RunWriter) {
        let recorded: HashSet<String> = self.functions.keys().map(|function| function.name.clone()).collect();
        let own_crates: HashSet<&str> = recorded.iter().filter_map(|name| name.split("::").next()).collect();
        let mut others: Vec<_> =
            self.other_symbols.drain().filter_map(|symbol| names::of_symbol(&symbol)).collect();
        others.sort_unstable();
        for (name, krate) in others.into_iter().filter(|(name, _)| !recorded.contains(name)) {
            let (package, reason) = match krate.as_deref() {
                Some("std" | "core" | "alloc" | "test" | "__rustc") => {
                    (None, "it is in the standard library")
                }
                Some(krate) if !own_crates.contains(krate) => (Some(krate.to_owned()), IN_DEPENDENCY),
                _ => (None, "its source is not among the recorded files"),
            };
            self.note_unrecorded(Unrecorded { name, package, reason: reason.into() }, writer);
        }
    }
}
