//! Writes the generated types that the tests include.

mod serde_types;
mod structs;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    structs::write()?;
    serde_types::write();
    println!("cargo::rerun-if-changed=build");
    Ok(())
}
