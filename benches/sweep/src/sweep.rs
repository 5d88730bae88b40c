//! The shapewise peer of `benches/sweep/run`, for the operation table.

mod call;
#[path = "../../../runtime/tests/operations/custom.rs"]
mod custom;
#[macro_use]
#[path = "../../../runtime/tests/operations/record.rs"]
#[expect(dead_code, reason = "only the tests read a record's class")]
mod record;
mod serve;
#[path = "../../../runtime/tests/operations/table/mod.rs"]
mod table;

static DEVICE: std::sync::LazyLock<shapewise::Device> = std::sync::LazyLock::new(Default::default);

fn main() -> serve::Result<()> {
    serve::serve(&[table::FAMILIES, &[table::SAMPLERS]].concat())
}
