//! Saving and loading a module's tensors.

use super::walk::{self, Form, Slot};
use crate::autograd::Raw;
use crate::files::{Spread, WantedAxis};
use crate::fuse::Expr;
use crate::named::Window;
use crate::ops::packed::op::Matrix;
use crate::{Archive, ArchiveWriter, Error, ErrorKind, Result};
use shapewise_kernels::{self as kernels, AxisSet, Binary, Reduce, Scalar, Unary};
use std::collections::BTreeSet;

/// What [`Module::load_from`](super::Module::load_from) lets pass. By default, nothing.
///
/// ```
/// # use shapewise::prelude::*;
/// # axes! { In = 2, Out = 3 }
/// # let path = std::env::temp_dir().join(format!("shapewise-load-{}.safetensors", std::process::id()));
/// let pair = (nn::Linear::new(In, Out, &mut seeded(0)), nn::LayerNorm::new(Out));
/// pair.save(&path)?;
///
/// let mut first = nn::Linear::new(In, Out, &mut seeded(1)).without_bias();
/// let options = nn::LoadOptions::new().prefix("0").allow_extra();
/// let skipped = first.load_from(&Archive::open(&path)?, &options)?;
/// assert_eq!(skipped.extra, ["0.bias"]);
/// assert_close!(first.weight(), pair.0.weight());
/// # std::fs::remove_file(path)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct LoadOptions {
    prefix: String,
    allow_missing: bool,
    allow_extra: bool,
    cast: bool,
    forget_names: bool,
    packed: bool,
    renames: Vec<[String; 2]>,
    ignored: Vec<String>,
}

impl LoadOptions {
    /// The file must hold exactly the module's tensors.
    pub fn new() -> Self {
        Self::default()
    }

    /// Looks only at the names under a path, such as `transformer` or a checkpoint's `model`.
    pub fn prefix(self, path: &str) -> Self {
        Self { prefix: path.trim_end_matches('.').to_owned(), ..self }
    }

    /// Leaves a tensor as it is if the file lacks it.
    pub fn allow_missing(self) -> Self {
        Self { allow_missing: true, ..self }
    }

    /// Passes over tensors that only the file has.
    pub fn allow_extra(self) -> Self {
        Self { allow_extra: true, ..self }
    }

    /// Passes over the tensors whose names in the file end with these parts, such as `rotary_emb.inv_freq`, if the
    /// module lacks them. Any other extra tensor is still an error.
    pub fn ignore(mut self, ending: &str) -> Self {
        self.ignored.push(format!(".{ending}"));
        self
    }

    /// Converts elements to the module's types. Quantised weights are expanded for a layer that is not packed.
    pub fn cast(self) -> Self {
        Self { cast: true, ..self }
    }

    /// Matches axes by position even if the file records their names, as after an axis was renamed in the code.
    pub fn forget_names(self) -> Self {
        Self { forget_names: true, ..self }
    }

    /// Packs the weight of each [`Linear`](super::Linear) and [`Embedding`](super::Embedding) in the format that the
    /// file has it in, such as `bf16`, even with [`cast`](Self::cast). This is the quickest and smallest way to run a model.
    ///
    /// Without it, only weights that are quantised in the file, or packed in the module already, are packed.
    pub fn packed(self) -> Self {
        Self { packed: true, ..self }
    }

    /// Where a name in the module has the parts `own`, looks in the file for one with `in_file` instead. So
    /// `rename("self_attn.q_proj", "attn_q")` finds `blk.3.self_attn.q_proj.weight` as `blk.3.attn_q.weight`.
    ///
    /// Only whole parts between dots match. Several renamings apply one after the other, and after the prefix is added.
    pub fn rename(mut self, own: &str, in_file: &str) -> Self {
        self.renames.push(
            [own, in_file].map(|parts| parts.split_terminator('.').map(|part| format!(".{part}")).collect()),
        );
        self
    }

    fn name_in_file(&self, name: &str) -> String {
        let renamed = self.renames.iter().fold(format!(".{name}."), |name, [own, in_file]| {
            name.replacen(
                &format!("{own}."),
                &format!("{in_file}."),
                if own.is_empty() { 1 } else { usize::MAX },
            )
        });
        renamed.get(1..renamed.len() - 1).unwrap_or_default().to_owned()
    }

    pub(super) fn requiring_all(&self) -> Self {
        Self { allow_missing: false, ..self.clone() }
    }

    pub(super) fn root(&self) -> &str {
        &self.prefix
    }
}

/// The names, as in the file, that a load passed over.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Skipped {
    /// Only the module has these.
    pub missing: Vec<String>,
    /// Only the file has these.
    pub extra: Vec<String>,
}

pub(crate) fn archive(slots: Vec<Slot<Raw>>) -> kernels::Result<ArchiveWriter> {
    let mut writer = ArchiveWriter::new();
    for slot in slots {
        let axis_names = slot.stored_names(&slot.part()?);
        match slot.matrix().filter(|_| slot.is_packed()) {
            Some(matrix) => writer.add_panels(slot.name, &matrix, axis_names),
            None => {
                let spread = Spread::of(slot.axes, slot.runs.as_deref().copied());
                writer.add_part(slot.name, slot.raw.into_array(), axis_names, spread)
            }
        };
    }
    Ok(writer)
}

fn is_under(name: &str, root: &str) -> bool {
    root.is_empty() || name.strip_prefix(root).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

/// Reads and checks everything, and only then writes. A name in the file can be extra only under one of `roots`.
pub(crate) fn load(
    slots: &mut [Slot<&mut Raw>],
    file: &Archive,
    options: &LoadOptions,
    roots: &[&str],
) -> Result<Skipped> {
    let leaders = walk::leaders(slots);
    // Weights that are tied to a plain tensor cannot be packed.
    let mut can_pack = vec![true; slots.len()];
    for (slot, &leader) in slots.iter_mut().zip(&leaders) {
        slot.name = options.name_in_file(&slot.name);
        can_pack[leader] &= slot.form != Form::Tensor && !slot.is_sharded();
    }
    // Before anything can fail on one process alone.
    let parts = slots.iter().map(|slot| slot.part().map_err(|cause| failed(slot, &cause)));
    let parts = parts.collect::<Result<Vec<_>>>()?;
    let mut problems = Vec::new();
    let mut values: Vec<Option<Raw>> = vec![None; slots.len()];
    // For each leader, the first of its names that the file has.
    let mut sources: Vec<Option<&str>> = vec![None; slots.len()];
    for ((slot, &leader), part) in slots.iter().zip(&leaders).zip(&parts) {
        if !file.contains(&slot.name) {
            continue;
        }
        let source = *sources[leader].get_or_insert(&slot.name);
        let entries = file.entry(source).zip(file.entry(&slot.name));
        if values[leader].is_some() && entries.is_some_and(|(first, own)| first.is_alias(own)) {
            continue;
        }
        match (read(slot, part, file, options, can_pack[leader]), &values[leader]) {
            (Err(error), _) if error.kind() == ErrorKind::Io => return Err(error),
            (Err(problem), _) => problems.push(problem),
            (Ok(value), None) => values[leader] = Some(value),
            (Ok(value), Some(earlier)) if same(&value, earlier).map_err(|cause| failed(slot, &cause))? => {}
            (Ok(_), Some(_)) => {
                let message = format!(
                    "`{source}` and `{}` are tied in the module, but differ in the file; a `clone` is tied to its \
                     original, and a `duplicate` is not",
                    slot.name
                );
                problems.push(Error::new(ErrorKind::Value, message));
            }
        }
    }

    let own: BTreeSet<&str> = slots.iter().map(|slot| &*slot.name).collect();
    let absent = slots.iter().zip(&leaders).filter(|&(_, &leader)| sources[leader].is_none());
    let covered = |name| roots.iter().any(|root| is_under(name, root));
    let unknown = file.entries().filter(|entry| {
        file.names_of(entry).any(covered) && !file.names_of(entry).any(|name| own.contains(name))
    });
    let skipped = Skipped {
        missing: absent.map(|(slot, _)| slot.name.clone()).collect(),
        extra: unknown.map(|entry| entry.name().to_owned()).collect(),
    };
    refuse(file, options, &skipped, &problems)?;

    let values = leaders.iter().map(|&leader| values[leader].clone()).collect();
    walk::commit(slots, values);
    Ok(skipped)
}

fn read(
    slot: &Slot<&mut Raw>,
    part: &Window,
    file: &Archive,
    options: &LoadOptions,
    can_pack: bool,
) -> Result<Raw> {
    let names = slot.stored_names(part).into_iter();
    let wanted: Vec<_> =
        names.zip(part.whole.iter()).map(|(name, &len)| WantedAxis { name, size: Some(len) }).collect();
    if let Some(entry) = file.entry(&slot.name).filter(|_| can_pack) {
        let is_quantized = entry.packing().is_some_and(|it| it.is_quantized());
        if slot.is_packed() || options.packed || (is_quantized && !options.cast) {
            let own =
                slot.matrix().and_then(|matrix| matrix.packing()).filter(|_| options.cast && !options.packed);
            let loaded = entry.load_packed(&wanted, options.forget_names)?;
            let converted = match own.filter(|&own| Some(own) != loaded.packing()) {
                Some(own) => loaded.unpacked().and_then(|values| Matrix::pack(values.array(), own)),
                None => Ok(loaded),
            };
            let moved = converted.and_then(|it| Ok(it.raw.with_array(it.raw.array().to(slot.raw.place())?)));
            return moved.map_err(|cause| failed(slot, &cause));
        }
    }
    let (stored, dtype) = (file.get_any(&slot.name)?, slot.raw.dtype());
    let (found, stored) =
        (stored.element_type(), if options.forget_names { stored.forget_names() } else { stored });
    let value = Raw::from(stored.into_array(&wanted, found)?);
    if found != dtype && found != slot.shown && !options.cast {
        let message = format!(
            "`{}` has {found} elements, not {}; `LoadOptions::cast` converts them{}",
            slot.name,
            slot.shown,
            if can_pack && found.is_float() {
                ", and `LoadOptions::packed` keeps them as they are"
            } else {
                ""
            }
        );
        return Err(Error::new(ErrorKind::ElementType, message));
    }
    let own = value.part_for(slot.axes, part).and_then(|own| match &slot.runs {
        Some(runs) => runs.run_of(&own)?.copy(),
        None => Ok(own),
    });
    let ready = own.and_then(|own| own.cast(dtype)?.contiguous()?.to(slot.raw.place()));
    ready.map_err(|cause| failed(slot, &cause))
}

fn failed(slot: &Slot<&mut Raw>, cause: &kernels::Error) -> Error {
    Error::of_kernel(format_args!("cannot load `{}`", slot.name), cause)
}

fn same(a: &Raw, b: &Raw) -> kernels::Result<bool> {
    if (a.dims(), a.dtype()) != (b.dims(), b.dtype()) {
        return Ok(false);
    }
    let nan = |raw| Expr::leaf(raw).unary(Unary::IsNan);
    let equal = Expr::leaf(a)
        .binary(Binary::Eq, Expr::leaf(b))
        .binary(Binary::Or, nan(a).binary(Binary::And, nan(b)));
    Ok(equal.reduce(Reduce::Min, AxisSet::all(a.rank()))?.array().scalar()? == Scalar::Bool(true))
}

/// One error that lists all that is wrong, if anything is.
fn refuse(file: &Archive, options: &LoadOptions, skipped: &Skipped, problems: &[Error]) -> Result<()> {
    let path = file.path().display().to_string();
    let mut lines = Vec::new();
    for (allowed, ignored, label, names) in [
        (options.allow_missing, &[][..], "missing from the file", &skipped.missing),
        (options.allow_extra, &options.ignored, "only in the file", &skipped.extra),
    ] {
        let is_ignored = |name: &&String| ignored.iter().any(|ending| format!(".{name}").ends_with(ending));
        let names: Vec<_> = names
            .iter()
            .filter(|name| !is_ignored(name))
            .map(|name| format!("`{}`", name.escape_debug()))
            .collect();
        if !allowed && !names.is_empty() {
            lines.push(format!("{label}: {}", names.join(", ")));
        }
    }
    let kind = if lines.is_empty() { problems.first().map(Error::kind) } else { Some(ErrorKind::Missing) };
    let Some(kind) = kind else { return Ok(()) };
    for problem in problems.iter().map(Error::to_string) {
        lines.push(problem.strip_prefix(&format!("{path}, tensor ")).unwrap_or(&problem).to_owned());
    }
    let holds_all =
        |prefix: &&str| skipped.missing.iter().all(|name| file.contains(&format!("{prefix}.{name}")));
    let ending = skipped.missing.first().map(|name| format!(".{name}"));
    let prefix = ending.and_then(|ending| {
        skipped.extra.iter().filter_map(|name| name.strip_suffix(&ending)).find(holds_all)
    });
    lines.extend(
        prefix.map(|prefix| format!("the missing names are under `{prefix}`: see `LoadOptions::prefix`")),
    );
    Err(Error::new(kind, format!("{path} does not fit, so nothing was loaded:\n  {}", lines.join("\n  "))))
}
