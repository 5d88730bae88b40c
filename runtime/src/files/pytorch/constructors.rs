//! The only names that a checkpoint's pickle may use, and what each stands for.

use super::pickle::{Pickle, Value};
use crate::files::entry::MAX_AXES;
use crate::files::origin::{Parsed, excerpt};
use std::borrow::Cow;
use std::fmt;

/// A storage's key is a number, or an address in old files.
const MAX_KEY_BYTES: usize = 64;
/// Each description takes memory, however short the instructions that repeat it.
const MAX_TENSORS: usize = 1 << 17;

/// A function or a class of Python's: its module, its name, and what it does here.
pub(super) struct Known(&'static str, &'static str, Role);

#[derive(Clone, Copy)]
enum Role {
    /// Makes a tensor of a storage, an offset, sizes and strides. Its flags, if any, are the argument at this position.
    Tensor { flags: usize },
    /// Adds only attributes to the tensor that its first argument is, or that it calls for.
    Wrapper,
    /// Stands for its first argument, or for an empty dictionary or list.
    Same { is_dictionary: bool },
    /// An element type, under its name in [`Stored`](crate::files::encoding::Stored), or a class of storage for one.
    Element(&'static str),
    /// Is only ever named.
    Class,
}
use Role::{Class, Element, Same, Tensor, Wrapper};

#[rustfmt::skip]
static KNOWN: &[Known] = &[
    Known("torch._utils", "_rebuild_tensor", Tensor { flags: 4 }),
    Known("torch._utils", "_rebuild_tensor_v2", Tensor { flags: 6 }),
    Known("torch._utils", "_rebuild_tensor_v3", Tensor { flags: 7 }),
    Known("torch._utils", "_rebuild_parameter", Wrapper),
    Known("torch._utils", "_rebuild_parameter_with_state", Wrapper),
    Known("torch._tensor", "_rebuild_from_type_v2", Wrapper),
    Known("torch", "Tensor", Class),
    Known("torch.nn.parameter", "Parameter", Class),
    Known("torch.storage", "UntypedStorage", Element("u8")),

    Known("collections", "OrderedDict", Same { is_dictionary: true }),
    Known("collections", "Counter", Same { is_dictionary: true }),
    Known("builtins", "set", Same { is_dictionary: false }),
    Known("__builtin__", "set", Same { is_dictionary: false }),
    Known("_codecs", "encode", Same { is_dictionary: false }),
    Known("torch", "Size", Same { is_dictionary: false }),
    Known("torch", "device", Same { is_dictionary: false }),

    Known("torch", "FloatStorage", Element("f32")), Known("torch", "float32", Element("f32")),
    Known("torch", "DoubleStorage", Element("f64")), Known("torch", "float64", Element("f64")),
    Known("torch", "HalfStorage", Element("f16")), Known("torch", "float16", Element("f16")),
    Known("torch", "BFloat16Storage", Element("bf16")), Known("torch", "bfloat16", Element("bf16")),
    Known("torch", "LongStorage", Element("i64")), Known("torch", "int64", Element("i64")),
    Known("torch", "IntStorage", Element("i32")), Known("torch", "int32", Element("i32")),
    Known("torch", "ShortStorage", Element("i16")), Known("torch", "int16", Element("i16")),
    Known("torch", "CharStorage", Element("i8")), Known("torch", "int8", Element("i8")),
    Known("torch", "ByteStorage", Element("u8")), Known("torch", "uint8", Element("u8")),
    Known("torch", "BoolStorage", Element("bool")), Known("torch", "bool", Element("bool")),
    Known("torch", "uint16", Element("u16")), Known("torch", "uint32", Element("u32")),
    Known("torch", "uint64", Element("u64")),
    Known("torch", "float8_e4m3fn", Element("f8_e4m3")), Known("torch", "float8_e4m3fnuz", Element("f8_e4m3fnuz")),
    Known("torch", "float8_e5m2", Element("f8_e5m2")), Known("torch", "float8_e5m2fnuz", Element("f8_e5m2fnuz")),
    Known("torch", "float8_e8m0fnu", Element("f8_e8m0")),

    // Tensors of these are listed, and do not load.
    Known("torch", "ComplexFloatStorage", Element("complex64")), Known("torch", "complex64", Element("complex64")),
    Known("torch", "ComplexDoubleStorage", Element("complex128")), Known("torch", "complex128", Element("complex128")),
    Known("torch", "complex32", Element("complex32")), Known("torch", "float4_e2m1fn_x2", Element("float4_e2m1fn_x2")),
];

impl Known {
    pub fn find(module: &str, name: &str) -> Parsed<&'static Self> {
        KNOWN.iter().find(|known| (known.0, known.1) == (module, name)).ok_or_else(|| {
            let [module, name] = [module, name].map(|part| excerpt(part).escape_debug().to_string());
            format!(
                "its pickle names `{module}.{name}`, which is none of the tensor constructors that are read, and \
                 nothing in a file is ever run; save a `state_dict()`, with only tensors and plain values beside it"
            )
        })
    }
}

impl fmt::Display for Known {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.0, self.1)
    }
}

/// What a pickle says of a tensor. Its offset and strides count elements.
pub(super) struct Described<'a> {
    pub key: Cow<'a, str>,
    pub element: &'static str,
    pub offset: usize,
    pub sizes: Box<[usize]>,
    pub strides: Box<[usize]>,
    pub is_negated: bool,
}

impl<'a> Pickle<'a> {
    /// What a call of `known` would give, with the arguments in this group.
    pub(super) fn construct(&mut self, known: &'static Known, arguments: usize) -> Parsed<Value> {
        let wrong =
            || format!("its pickle is damaged: `{known}` is called with arguments that it does not take");
        let (flags, arguments) = match (known.2, &self.groups[arguments][..]) {
            (Tensor { flags }, arguments) => (flags, arguments),
            (Wrapper, &[Value::Known(&Known(_, _, Tensor { flags })), _, Value::List(inner), _]) => {
                (flags, &self.groups[inner][..])
            }
            (Wrapper, &[first @ Value::Tensor(_), ..])
            | (Same { is_dictionary: true }, &[first @ Value::Dictionary(_)])
            | (Same { is_dictionary: false }, &[first @ (Value::List(_) | Value::Text(..)), ..]) => {
                return Ok(first);
            }
            (Same { is_dictionary: true }, []) => return Ok(Value::Dictionary(self.group(Vec::new()))),
            (Same { is_dictionary: false }, []) => return Ok(Value::List(self.group(Vec::new()))),
            _ => return Err(wrong()),
        };
        if self.tensors.len() == MAX_TENSORS {
            return Err(format!("it has more than the limit of {MAX_TENSORS} tensors"));
        }
        let tensor = self.describe(arguments, flags).ok_or_else(wrong)?;
        self.tensors.push(tensor);
        Ok(Value::Tensor(self.tensors.len() - 1))
    }

    fn describe(&self, arguments: &[Value], flags: usize) -> Option<Described<'a>> {
        let size = |value: &Value| {
            if let Value::Integer(number) = *value { usize::try_from(number).ok() } else { None }
        };
        let list = |at: usize| {
            let items = Some(&self.groups[at]).filter(|items| items.len() <= MAX_AXES)?;
            items.iter().map(size).collect::<Option<Box<[usize]>>>()
        };
        let &[Value::Storage(storage), offset, Value::List(sizes), Value::List(strides), ..] = arguments
        else {
            return None;
        };
        let &[_, class, key @ Value::Text(start, end), ..] = &self.groups[storage][..] else { return None };
        // The newest constructor takes bytes, and then the element type.
        let Value::Known(&Known(_, _, Element(element))) =
            (if flags == 7 { *arguments.get(6)? } else { class })
        else {
            return None;
        };
        // The only flags say that the tensor is the negative or the conjugate of what is stored.
        let is_negated = match arguments.get(flags) {
            Some(&Value::Dictionary(at)) => {
                self.groups[at].iter().take(4).any(|flag| matches!(flag, Value::Bool(true)))
            }
            _ => false,
        };
        let (sizes, strides) = (list(sizes)?, list(strides)?);
        let fits = sizes.len() == strides.len() && (end - start) as usize <= MAX_KEY_BYTES;
        Some(Described {
            key: self.text(fits.then_some(key)?)?,
            element,
            offset: size(&offset)?,
            sizes,
            strides,
            is_negated,
        })
    }
}
