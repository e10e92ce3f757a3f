//! Tells `backstory-sql` whether there is a DuckDB to link; store/duckdb/build.rs has looked for one.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(duckdb)");
    if std::env::var_os("DEP_BACKSTORY_DUCKDB_LINKED").is_some() {
        println!("cargo::rustc-cfg=duckdb");
    }
}
