//! A tensor as a serde struct: its axis names, sizes, element type and elements.

use super::checks::order_of;
use super::require_whole;
use crate::files::little_endian;
use crate::named::Sizes;
use crate::shape::axis::AxisInfo;
use crate::{DType, Element, Placement, Shape, Tensor};
use serde::de::{self, Deserializer, SeqAccess, Unexpected, Visitor};
use serde::ser::{self, Serializer};
use serde::{Deserialize, Serialize};
use shapewise_kernels::{Array, Layout, Scalar};
use std::fmt;
use std::marker::PhantomData;

#[derive(Serialize, Deserialize)]
#[serde(rename = "Tensor", expecting = "a tensor, with `axes`, `sizes`, `element_type` and `elements`")]
struct Fields<Name, Elements> {
    axes: Vec<String>,
    sizes: Vec<usize>,
    element_type: Name,
    elements: Elements,
}

/// Writes the axis names, the sizes, the element type and the elements in row-major order, from any device and layout.
/// Needs the `serde` feature.
///
/// A format for people gets a list of numbers, in which `"NaN"`, `"inf"` and `"-inf"` are strings. A binary one gets
/// little-endian bytes.
///
/// ```
/// # use shapewise::prelude::*;
/// axes! { B, D = 2 }
/// let text = serde_json::to_string(&arange((B::of(1), D)))?;
/// assert_eq!(text, r#"{"axes":["B","D"],"sizes":[1,2],"element_type":"f32","elements":[0.0,1.0]}"#);
/// # Ok::<(), serde_json::Error>(())
/// ```
impl<S: Shape, E: Element, D: Placement> Serialize for Tensor<S, E, D> {
    fn serialize<W: Serializer>(&self, serializer: W) -> Result<W::Ok, W::Error> {
        require_whole(S::AXES).map_err(ser::Error::custom)?;
        let array = self.raw().array().row_major_on_host().map_err(ser::Error::custom)?;
        let elements = Written::<E>(array, PhantomData);
        Fields {
            axes: self.axis_names(),
            sizes: self.sizes().to_vec(),
            element_type: E::DTYPE.name(),
            elements,
        }
        .serialize(serializer)
    }
}

/// Reads a tensor onto the CPU. Needs the `serde` feature.
///
/// The axes are matched by name, in any order. A missing name, a wrong fixed size, another element type, or the wrong
/// number of elements is an error.
///
/// ```
/// # use shapewise::prelude::*;
/// axes! { B, T, D = 2 }
/// let text = r#"{"axes": ["B", "D"], "sizes": [1, 2], "element_type": "f32", "elements": [0.5, "-inf"]}"#;
/// let x: Tensor![D, B] = serde_json::from_str(text)?;
/// assert_eq!(x.to_vec(), [0.5, f32::NEG_INFINITY]);
/// assert!(serde_json::from_str::<Tensor![T, D]>(text).unwrap_err().to_string().contains("no axis `T`"));
/// # Ok::<(), serde_json::Error>(())
/// ```
impl<'de, S: Shape, E: Element, D: Placement + Default> Deserialize<'de> for Tensor<S, E, D> {
    fn deserialize<R: Deserializer<'de>>(deserializer: R) -> Result<Self, R::Error> {
        let fields = Fields::<NameOf<E>, Read<E>>::deserialize(deserializer)?;
        let array = fields.into_array(S::AXES).map_err(de::Error::custom)?;
        Ok(Self::from_whole("deserialize", array.into()))
    }
}

impl<E: Element> Fields<NameOf<E>, Read<E>> {
    fn into_array(self, axes: &'static [AxisInfo]) -> Result<Array, Box<dyn std::error::Error>> {
        let order = order_of(axes, &self.sizes, Some(&self.axes))?;
        let layout = Layout::contiguous(&self.sizes)?.permute(&order);
        let (Read(flat, _), expected) = (self.elements, layout.count());
        if flat.dims() != [expected] {
            let (sizes, found) = (Sizes { axes, dims: layout.dims() }, flat.dims()[0]);
            return Err(
                format!("a tensor of shape {sizes} has {expected} elements, but {found} were given").into()
            );
        }
        Ok(flat.into_view(layout))
    }
}

/// Contiguous elements on the CPU.
struct Written<E>(Array, PhantomData<E>);

impl<E: Element> Serialize for Written<E> {
    fn serialize<W: Serializer>(&self, serializer: W) -> Result<W::Ok, W::Error> {
        let (elements, bytes) = self.0.as_slice::<E>().zip(self.0.as_bytes()).expect("they are contiguous");
        if serializer.is_human_readable() {
            serializer.collect_seq(elements.iter().copied().map(Number))
        } else {
            serializer.serialize_bytes(&little_endian(bytes, E::DTYPE))
        }
    }
}

/// The name of `E`. It comes before the elements, so that another type is reported as that, and not as a bad element.
struct NameOf<E>(PhantomData<E>);

impl<'de, E: Element> Deserialize<'de> for NameOf<E> {
    fn deserialize<R: Deserializer<'de>>(deserializer: R) -> Result<Self, R::Error> {
        match String::deserialize(deserializer)? {
            name if name == E::DTYPE.name() => Ok(Self(PhantomData)),
            name => Err(de::Error::custom(format_args!("expected {} elements, found {name:?}", E::DTYPE))),
        }
    }
}

/// Elements along one axis.
struct Read<E>(Array, PhantomData<E>);

impl<'de, E: Element> Deserialize<'de> for Read<E> {
    fn deserialize<R: Deserializer<'de>>(deserializer: R) -> Result<Self, R::Error> {
        // What serde buffers for `flatten` and tagged enums calls itself readable, even if it came as bytes.
        let array = if deserializer.is_human_readable() {
            deserializer.deserialize_any(Elements::<E>(PhantomData))
        } else {
            deserializer.deserialize_byte_buf(Elements::<E>(PhantomData))
        };
        Ok(Self(array?, PhantomData))
    }
}

struct Elements<E>(PhantomData<E>);

impl<'de, E: Element> Visitor<'de> for Elements<E> {
    type Value = Array;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a flat list of {} elements, or their bytes", E::DTYPE)
    }

    fn visit_bytes<F: de::Error>(self, bytes: &[u8]) -> Result<Array, F> {
        if !bytes.len().is_multiple_of(size_of::<E>()) {
            return Err(F::custom(format_args!("{} bytes are no whole number of {}", bytes.len(), E::DTYPE)));
        }
        Array::copy_bytes(E::DTYPE, &[bytes.len() / size_of::<E>()], &little_endian(bytes, E::DTYPE))
            .map_err(F::custom)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Array, A::Error> {
        let mut elements = Vec::new();
        while let Some(Number(element)) = list.next_element::<Number<E>>()? {
            elements.push(element);
        }
        Array::from_vec(&[elements.len()], elements).map_err(de::Error::custom)
    }
}

/// The shortest digits of this `f32` give its neighbour if they are read as an `f64` first, as most formats do.
const ROUNDS_TWICE: f32 = 7.038_531e-26;

/// One element in a format for people. JSON has no number that is not finite, and would write `null` for each.
#[derive(Clone, Copy)]
struct Number<E>(E);

impl<E: Element> Serialize for Number<E> {
    fn serialize<W: Serializer>(&self, serializer: W) -> Result<W::Ok, W::Error> {
        match self.0.to_scalar() {
            Scalar::Bool(truth) => serializer.serialize_bool(truth),
            Scalar::Int(integer) => serializer.serialize_i64(integer),
            Scalar::Float(float) if !float.is_finite() => serializer.collect_str(&float),
            Scalar::Float(float) if E::DTYPE == DType::F64 || float.abs() == f64::from(ROUNDS_TWICE) => {
                serializer.serialize_f64(float)
            }
            Scalar::Float(float) => serializer.serialize_f32(float as f32),
        }
    }
}

impl<'de, E: Element> Deserialize<'de> for Number<E> {
    fn deserialize<R: Deserializer<'de>>(deserializer: R) -> Result<Self, R::Error> {
        deserializer.deserialize_any(Self(E::default()))
    }
}

impl<E: Element> Number<E> {
    /// A float may round, but not overflow. Anything else must be exact.
    fn holding<F: de::Error>(self, given: Scalar, unexpected: Unexpected<'_>) -> Result<Self, F> {
        let element = E::from_scalar(given);
        let fits = match (given, element.to_scalar()) {
            (Scalar::Float(given), Scalar::Float(held)) => held.is_finite() || !given.is_finite(),
            (Scalar::Int(_), Scalar::Float(held)) => held.is_finite(),
            (given, held) => given == held,
        };
        if fits { Ok(Self(element)) } else { Err(F::invalid_value(unexpected, &self)) }
    }
}

impl<E: Element> Visitor<'_> for Number<E> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a value that {} can hold", E::DTYPE)
    }

    fn visit_bool<F: de::Error>(self, truth: bool) -> Result<Self, F> {
        self.holding(Scalar::Bool(truth), Unexpected::Bool(truth))
    }

    fn visit_i64<F: de::Error>(self, integer: i64) -> Result<Self, F> {
        self.holding(Scalar::Int(integer), Unexpected::Signed(integer))
    }

    fn visit_u64<F: de::Error>(self, integer: u64) -> Result<Self, F> {
        let given = i64::try_from(integer).map_or(Scalar::Float(integer as f64), Scalar::Int);
        self.holding(given, Unexpected::Unsigned(integer))
    }

    fn visit_f64<F: de::Error>(self, float: f64) -> Result<Self, F> {
        self.holding(Scalar::Float(float), Unexpected::Float(float))
    }

    fn visit_str<F: de::Error>(self, text: &str) -> Result<Self, F> {
        match text.parse::<f64>() {
            Ok(float) if !float.is_finite() && !text.contains(char::is_numeric) => {
                self.holding(Scalar::Float(float), Unexpected::Str(text))
            }
            _ => Err(F::invalid_type(Unexpected::Str(text), &self)),
        }
    }
}
