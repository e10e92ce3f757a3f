//! A copy of a sealed run in which texts and values may differ, but no frame or step does.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use crate::error::{Context, Result};
use crate::manifest::{self, FORMAT, Manifest, ManifestFile};
use crate::model::{Node, ValueId, VariableId};
use crate::provenance::Patch;
use crate::read::Recording;
use crate::rows::{self, Record, small};
use crate::schema::{self, ABSENT};
use crate::table::{Layout, TableWriter};

const RESULT_COLUMN: usize = schema::FRAMES.column("value");

/// The tables that are not replaced are copied as they are.
pub struct RunCopy<'a> {
    original: &'a Recording,
    dir: PathBuf,
    replaced: BTreeMap<String, Layout>,
    values: TableWriter,
    children: Vec<u8>,
}

impl<'a> RunCopy<'a> {
    pub fn begin(original: &'a Recording, dir: &Path) -> Result<Self> {
        original.verify()?;
        fs::create_dir_all(dir).cannot("create", dir)?;
        let values = TableWriter::new(&schema::VALUES, dir);
        Ok(Self { original, dir: dir.to_owned(), replaced: BTreeMap::new(), values, children: Vec::new() })
    }

    /// Replaces the table of such records.
    pub fn records<T: Record>(&mut self, records: &[T]) -> Result<()> {
        self.replace(TableWriter::of_records(records, &self.dir))
    }

    /// Replaces the text of every file.
    pub fn sources(&mut self, texts: &[Option<impl AsRef<str>>]) -> Result<()> {
        let mut table = TableWriter::new(&schema::SOURCES, &self.dir);
        for (file, text) in (0..).zip(texts) {
            table.push_texts([file, text.is_some().into()], [text.as_ref().map_or("", AsRef::as_ref)]);
        }
        self.replace(table)
    }

    /// Appends to the nodes that [`RunCopy::repoint`] puts in the place of the original's.
    pub fn node(&mut self, node: Node<'_>) -> ValueId {
        rows::write_node(&mut self.values, &mut self.children, node)
    }

    /// Gives each change, known by its row, and each result one of the new nodes for its value.
    pub fn repoint(
        &mut self,
        of_change: impl Fn(u64, ValueId) -> ValueId,
        of_result: impl Fn(ValueId) -> ValueId,
    ) -> Result<()> {
        self.replaced.insert(self.values.name().to_owned(), self.values.finish()?);
        let mut changes = TableWriter::new(&schema::CHANGES, &self.dir);
        self.original.table(&schema::CHANGES).collect_all(|row| {
            let [frame, step, variable, value, object, contended] = row.numbers();
            let value = of_change(changes.rows(), self.original.value_id(value)?).0 as i64;
            changes.push([frame, step, variable, value, object, contended]);
            Some(())
        })?;
        let mut frames = TableWriter::new(&schema::FRAMES, &self.dir);
        self.original.table(&schema::FRAMES).collect_all(|row| {
            let mut numbers: [i64; 19] = row.numbers();
            if numbers[RESULT_COLUMN] != ABSENT {
                numbers[RESULT_COLUMN] = of_result(self.original.value_id(numbers[RESULT_COLUMN])?).0 as i64;
            }
            frames.push(numbers);
            Some(())
        })?;
        self.replace(changes)?;
        self.replace(frames)
    }

    pub fn finish(mut self, mut run: Manifest, patch: Option<&[u8]>) -> Result<()> {
        let mut layouts = ManifestFile::read(self.original.dir(), self.original.id())?.tables;
        // A table that only a later release knows stays behind, since nothing has looked through it.
        for &schema in schema::ALL {
            if self.replaced.contains_key(schema.name) {
                continue;
            }
            for from in self.original.table(schema).paths() {
                let to = self.dir.join(from.file_name().unwrap_or_default());
                fs::copy(&from, &to).cannot("write", &to)?;
            }
            self.replaced.extend(layouts.remove_entry(schema.name));
        }
        let complete = run.provenance.patch.is_some_and(|patch| patch.complete);
        run.provenance.patch = patch.map(|text| Patch::write(&self.dir, text, complete)).transpose()?;
        run.counts.values = self.replaced.get(schema::VALUES.name).map_or(0, Layout::rows);
        run.bytes = self.replaced.values().map(Layout::bytes).sum();
        let file = ManifestFile { format: FORMAT, run, tables: self.replaced };
        manifest::write_atomically(&self.dir.join(manifest::FILE_NAME), &file)
    }

    fn replace(&mut self, mut table: TableWriter) -> Result<()> {
        self.replaced.insert(table.name().to_owned(), table.finish()?);
        Ok(())
    }
}

impl Recording {
    /// Gives `visit` every change with its row, in the order of the table.
    pub fn visit_changed_values(&self, mut visit: impl FnMut(u64, VariableId, ValueId)) -> Result<()> {
        let (variables, mut rows) = (self.variables()?.len(), 0..);
        let visited = self.table(&schema::CHANGES).collect_all(|row| {
            let [_, _, variable, value] = row.numbers();
            let variable = small(variable).filter(|&id| (id as usize) < variables)?;
            visit(rows.next()?, VariableId(variable), self.value_id(value)?);
            Some(())
        });
        visited.map(drop)
    }

    /// Gives `visit` what each frame returned or raised.
    pub fn visit_results(&self, mut visit: impl FnMut(ValueId)) -> Result<()> {
        let visited = self.table(&schema::FRAMES).collect_all(|row| {
            match row.numbers::<{ RESULT_COLUMN + 1 }>()[RESULT_COLUMN] {
                ABSENT => {}
                value => visit(self.value_id(value)?),
            }
            Some(())
        });
        visited.map(drop)
    }
}
