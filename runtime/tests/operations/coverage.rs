//! Keeps the library, the table, the fixtures and the reference in step. These tests read the source tree.

use crate::fixtures::CASES;
use crate::records;
use crate::table::SAMPLERS;
use shapewise_kernels::{Binary, Unary};
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

/// The public functions that are no operation, whose results are derivatives, or that `tests/processes` covers.
/// On the last line are the kernels'
/// functions that only the library uses.
const NOT_OPERATIONS: &str = "
    from_vec from_slice len view_mut try_view_mut
    requires_grad backward grad jacobian jacobian_each hessian with_vjp map_gradient
    shard shard_across all_gather local_part as_shard
    mul_unless_zero div_unless_zero unit_scale
";

/// Whether a name is that of a record, or of an operation, which the table has only with the feature `fft`.
fn is_switched_off(name: &str) -> bool {
    !cfg!(feature = "fft")
        && ["rfft", "irfft", "fft", "ifft", "stft", "istft"].iter().any(|it| name.starts_with(it))
}

fn read(path: impl AsRef<Path>) -> String {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).unwrap()
}

/// Each operation in the table, with the classes of element types of its records.
fn table() -> BTreeMap<&'static str, Vec<&'static str>> {
    let mut table = BTreeMap::<_, Vec<_>>::new();
    for record in records().chain(SAMPLERS) {
        table.entry(record.name.split('/').next().unwrap()).or_default().push(record.class);
    }
    table
}

/// The public methods of tensors in a folder or file, and the functions that make a tensor.
fn functions_in(path: &Path) -> Vec<String> {
    if let Ok(entries) = fs::read_dir(path) {
        return entries.flat_map(|entry| functions_in(&entry.unwrap().path())).collect();
    }
    let (source, mut names) = (read(path), Vec::new());
    for item in source.split("\n}\n") {
        let head = item.lines().rfind(|line| line.starts_with("impl") || line.starts_with("pub fn"));
        let is_typed = |head: &str| head.contains("> Tensor<") || head.contains("> ViewMut<");
        if head
            .is_some_and(|head| is_typed(head) || (head.starts_with("pub fn") && item.contains("-> Tensor<")))
        {
            let functions = item.lines().filter_map(|line| line.trim_start().strip_prefix("pub fn "));
            names.extend(functions.map(|rest| rest.split(['<', '(']).next().unwrap().to_owned()));
        }
    }
    names
}

#[test]
fn every_operation_is_in_the_table() {
    let kernels = Unary::ALL.iter().map(|op| op.name()).chain(Binary::ALL.iter().map(|op| op.name()));
    let mut public: BTreeSet<String> = kernels.map(String::from).collect();
    for folder in ["src/ops", "src/derivatives", "src/custom"] {
        public.extend(functions_in(&Path::new(env!("CARGO_MANIFEST_DIR")).join(folder)));
    }
    // Those named by a macro's parameter are the kernels' element-wise functions, which are counted above.
    public.retain(|name| {
        !name.starts_with(['$', '_']) && !NOT_OPERATIONS.split_whitespace().any(|other| other == name)
    });
    let table = table();
    public.retain(|name| !is_switched_off(name));
    let missing: Vec<_> = public.iter().filter(|name| !table.contains_key(name.as_str())).collect();
    assert!(missing.is_empty(), "add {missing:?} to table/ and records/, or to NOT_OPERATIONS");
    let unknown: Vec<_> = table.keys().filter(|&&name| !public.contains(name)).collect();
    assert!(unknown.is_empty(), "the table has {unknown:?}, which were not found in the library");
}

#[test]
fn every_fixture_is_used() {
    for case in CASES.iter().filter(|case| !is_switched_off(case.record)) {
        let record = records().find(|record| record.name == case.record);
        let used = record.is_some_and(|record| record.runs.iter().any(|(_, kind, _)| *kind == case.kind));
        assert!(used, "no record runs the fixture `{} {}`", case.record, case.kind);
    }
}

#[test]
fn the_reference_lists_every_operation_with_its_element_types() {
    let (reference, mut table) = (read("../docs/src/reference/operations.md"), table());
    for row in reference.lines().filter(|line| line.starts_with("| `")) {
        let cells: Vec<_> = row.split(" | ").collect();
        let names = cells[0].split('`').skip(1).step_by(2).map(|call| call.split('(').next().unwrap());
        for name in names.filter(|name| name.starts_with(char::is_lowercase) && !is_switched_off(name)) {
            let classes =
                table.remove(name).unwrap_or_else(|| panic!("`{name}` is listed twice, or is no operation"));
            assert!(classes.contains(&cells[1]), "`{name}` takes {classes:?} elements, not {:?}", cells[1]);
        }
    }
    assert!(table.is_empty(), "the reference lacks {:?}", table.keys());
}
