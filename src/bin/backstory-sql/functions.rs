//! The SQL functions that read values, which are trees in storage.

use std::error::Error;
use std::sync::Arc;

use backstory_store::model::ValueId;
use backstory_store::{Recording, Value};
use duckdb::Connection;
use duckdb::core::{DataChunkHandle, Inserter, LogicalTypeId};
use duckdb::vscalar::{ScalarFunctionSignature, VScalar};
use duckdb::vtab::arrow::WritableVector;

/// The size to which `value_text` shortens a value.
const TEXT_BYTES: usize = 4096;

pub fn register(connection: &Connection, recording: &Arc<Recording>) -> duckdb::Result<()> {
    let functions: [(&str, Describe); 4] = [
        ("value_text", |value| value.spell(TEXT_BYTES).text),
        ("value_type", |value| value.shape().type_name.clone()),
        ("value_children_json", |value| {
            let ids = value.content().children().iter().map(Value::id);
            serde_json::to_string(&Vec::from_iter(ids)).unwrap_or_default()
        }),
        ("value_fields_json", |value| {
            serde_json::to_string(&value.content().shape().fields).unwrap_or_default()
        }),
    ];
    for (name, describe) in functions {
        connection.register_scalar_function_with_state::<OfValue>(name, &(recording.clone(), describe))?;
    }
    connection.execute_batch(
        "CREATE MACRO value_children(id) AS value_children_json(id)::BIGINT[];
         CREATE MACRO value_field(id, name) AS
             value_children(id)[list_position(value_fields_json(id)::JSON::VARCHAR[], name)]",
    )
}

type Describe = fn(&Value) -> String;

/// A function from a value's id to text. It gives NULL for a number that is no value's id.
struct OfValue;

impl VScalar for OfValue {
    type State = (Arc<Recording>, Describe);

    fn signatures() -> Vec<ScalarFunctionSignature> {
        vec![ScalarFunctionSignature::exact(
            vec![LogicalTypeId::Bigint.into()],
            LogicalTypeId::Varchar.into(),
        )]
    }

    fn invoke(
        (recording, describe): &Self::State,
        input: &mut DataChunkHandle,
        output: &mut dyn WritableVector,
    ) -> Result<(), Box<dyn Error>> {
        let (column, mut texts) = (input.flat_vector(0), output.flat_vector());
        #[expect(unsafe_code)]
        // SAFETY: the signature makes the column BIGINT, DuckDB flattens it to one number for each of the
        // chunk's rows, and nothing writes to it during the call.
        let ids = unsafe { column.as_slice_with_len::<i64>(input.len()) };
        for (row, id) in ids.iter().enumerate() {
            let id = if column.row_is_null(row as u64) { None } else { u64::try_from(*id).ok() };
            match id.filter(|&id| id < recording.manifest().counts.values) {
                Some(id) => texts.insert(row, describe(&recording.value(ValueId(id))?).as_str()),
                None => texts.set_null(row),
            }
        }
        Ok(())
    }
}
