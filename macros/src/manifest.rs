//! Finds the name under which a user's crate depends on shapewise, since a derive has no `$crate`.

use std::path::Path;
use std::{env, fs};

use toml::de::{DeTable, DeValue};

const PACKAGE: &str = "shapewise";

/// The name that leads to the library from the crate that is being compiled.
pub fn crate_name() -> String {
    let folder = env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default();
    let manifests =
        Path::new(&folder).ancestors().filter_map(|at| fs::read_to_string(at.join("Cargo.toml")).ok());
    name_in(manifests).unwrap_or_else(|| PACKAGE.into()).replace('-', "_")
}

/// The first manifest is the crate's own. It may inherit the dependency from a later one.
fn name_in(mut manifests: impl Iterator<Item = String>) -> Option<String> {
    let own = dependencies(&manifests.next()?);
    let is_used = |name: &str| own.iter().any(|(key, _)| key == name);
    if is_used(PACKAGE) {
        return None;
    }
    let mut all = own.iter().cloned().chain(manifests.flat_map(|manifest| dependencies(&manifest)));
    all.find(|(key, is_ours)| *is_ours && is_used(key)).map(|(key, _)| key)
}

/// For each dependency of the package, of its targets and of its workspace: the key, and whether it renames us.
fn dependencies(manifest: &str) -> Vec<(String, bool)> {
    let root = DeValue::Table(DeTable::parse_recoverable(manifest).0.into_inner());
    let targets = entries(&root).filter(|(key, _)| *key == "target").flat_map(|(_, all)| entries(all));
    let workspace = entries(&root).filter(|(key, _)| *key == "workspace");
    let sections = [&root].into_iter().chain(targets.chain(workspace).map(|(_, section)| section));
    let tables = sections.flat_map(entries).filter(|(key, _)| key.ends_with("dependencies"));
    let is_ours =
        |about| entries(about).any(|(key, value)| key == "package" && value.as_str() == Some(PACKAGE));
    tables
        .flat_map(|(_, table)| entries(table))
        .map(|(key, about)| (key.to_owned(), is_ours(about)))
        .collect()
}

fn entries<'a>(table: &'a DeValue<'a>) -> impl Iterator<Item = (&'a str, &'a DeValue<'a>)> {
    table.as_table().into_iter().flatten().map(|(key, value)| (&**key.get_ref(), value.get_ref()))
}

#[cfg(test)]
mod tests {
    fn name_in(manifests: &[&str]) -> Option<String> {
        super::name_in(manifests.iter().map(ToString::to_string))
    }

    #[test]
    fn each_spelling_of_a_rename_is_found() {
        for manifest in [
            "[dependencies]\nsw = { version = \"0.1\", package = \"shapewise\" }",
            "[dependencies]\r\n\"sw\"={package='shapewise',path='..'} # ours\r\n",
            "[dependencies.sw]\npath = '..'\npackage = 'shapewise'",
            "[dev-dependencies]\nsw.path = '..'\nsw.package = 'shapewise'",
            "[build-dependencies]\nsw = { package = 'shapewise' }",
            "\u{feff}[dependencies]\nsw = {\n  package = 'shapewise',\n  path = '..',\n}",
            "[dependencies]\nsw = { git = 'https://example.com/a#b', package = 'shapewise' }",
            "dependencies = { sw = { features = [\n'cuda',\n], package = 'shapewise' } }",
            "[target.'cfg(unix)'.dependencies]\nsw = { package = 'shapewise' }",
        ] {
            assert_eq!(name_in(&[manifest]).as_deref(), Some("sw"), "{manifest}");
        }
        let workspace = "[workspace.dependencies]\nsw = { package = 'shapewise' }";
        assert_eq!(name_in(&["[dependencies]\nsw.workspace = true", workspace]).as_deref(), Some("sw"));
    }

    #[test]
    fn nothing_else_is_taken_for_one() {
        for manifests in [
            &["[dependencies]\nshapewise = '0.2'\nold = { package = 'shapewise', version = '0.1' }"][..],
            &["[dependencies]\nk = { package = 'shapewise-kernels' }\n# sw = { package = 'shapewise' }"],
            &["[package.metadata.tool.dependencies]\nsw = { package = 'shapewise' }"],
            &["[patch.crates-io]\nsw = { package = 'shapewise' }"],
            &["[dependencies]\nhalf = '2'", "[workspace.dependencies]\nsw = { package = 'shapewise' }"],
            &[],
        ] {
            assert_eq!(name_in(manifests), None, "{manifests:?}");
        }
    }
}
