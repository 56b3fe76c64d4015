//! Keys and values. A value stays in its encoded form, so a vocabulary is one allocation.

use std::collections::BTreeMap;
use std::fmt;

pub(crate) type Metadata = BTreeMap<String, Value>;

// The types of values, as `enum gguf_type` numbers them.
const U8: u32 = 0;
const I8: u32 = 1;
const U16: u32 = 2;
const I16: u32 = 3;
const U32: u32 = 4;
const I32: u32 = 5;
const F32: u32 = 6;
const BOOL: u32 = 7;
pub(super) const STRING: u32 = 8;
pub(super) const ARRAY: u32 = 9;
const U64: u32 = 10;
const I64: u32 = 11;
const F64: u32 = 12;

/// The bytes of a number of this type.
pub(super) fn width(kind: u32) -> Option<u64> {
    Some(match kind {
        U8 | I8 | BOOL => 1,
        U16 | I16 => 2,
        U32 | I32 | F32 => 4,
        U64 | I64 | F64 => 8,
        _ => return None,
    })
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Value {
    pub(super) kind: u32,
    /// As in the file: a string starts with its length, and an array with its type and its length.
    pub(super) bytes: Vec<u8>,
}

/// A type that can be a value, or an array's element.
pub(crate) trait Scalar {
    const KIND: u32;
    fn write(self, bytes: &mut Vec<u8>);
}

macro_rules! scalar {
    ($($type:ty: $kind:ident, |$value:ident| $bytes:expr;)*) => {
        $(impl Scalar for $type {
            const KIND: u32 = $kind;

            fn write(self, bytes: &mut Vec<u8>) {
                let $value = self;
                bytes.extend($bytes);
            }
        })*
    };
}

scalar! {
    u8: U8, |byte| [byte];
    u16: U16, |number| number.to_le_bytes();
    u32: U32, |number| number.to_le_bytes();
    i32: I32, |number| number.to_le_bytes();
    f32: F32, |number| number.to_le_bytes();
    bool: BOOL, |flag| [u8::from(flag)];
    &str: STRING, |text| (text.len() as u64).to_le_bytes().iter().chain(text.as_bytes());
}

impl Scalar for String {
    const KIND: u32 = STRING;

    fn write(self, bytes: &mut Vec<u8>) {
        self.as_str().write(bytes);
    }
}

impl<T: Scalar> From<T> for Value {
    fn from(scalar: T) -> Self {
        let mut bytes = Vec::new();
        scalar.write(&mut bytes);
        Self { kind: T::KIND, bytes }
    }
}

impl Value {
    pub fn array<T: Scalar>(elements: impl ExactSizeIterator<Item = T>) -> Self {
        let mut bytes = [&T::KIND.to_le_bytes()[..], &(elements.len() as u64).to_le_bytes()].concat();
        elements.for_each(|element| element.write(&mut bytes));
        Self { kind: ARRAY, bytes }
    }

    pub fn as_str(&self) -> Option<&str> {
        if self.kind == STRING { str::from_utf8(&self.bytes[8..]).ok() } else { None }
    }

    /// The elements of an array of texts.
    pub fn texts(&self) -> Vec<&str> {
        let mut texts = Vec::new();
        let mut rest =
            self.elements().filter(|&(kind, _)| kind == STRING).map_or(&[][..], |(_, bytes)| bytes);
        while let Some((length, after)) = rest.split_first_chunk() {
            let text;
            (text, rest) = after.split_at(u64::from_le_bytes(*length) as usize);
            texts.extend(str::from_utf8(text));
        }
        texts
    }

    /// A number or a flag as one, or an array's.
    pub fn numbers(&self) -> Vec<f64> {
        let (kind, bytes) = self.elements().unwrap_or((self.kind, &self.bytes));
        let number = |bytes: &[u8]| match kind {
            F32 => bytemuck::pod_read_unaligned::<f32>(bytes).into(),
            F64 => bytemuck::pod_read_unaligned(bytes),
            BOOL => bytes[0].min(1).into(),
            _ => Self { kind, bytes: bytes.into() }.integer().unwrap_or_default() as f64,
        };
        width(kind).map_or(Vec::new(), |width| bytes.chunks_exact(width as usize).map(number).collect())
    }

    pub fn is_array(&self) -> bool {
        self.kind == ARRAY
    }

    /// `texts` as a value of this one's type, which unless it is an array takes exactly one.
    pub fn parse_alike(&self, texts: &[&str]) -> Option<Self> {
        let Some((kind, _)) = self.elements() else {
            let &[text] = texts else { return None };
            return Some(Self { kind: self.kind, bytes: parse(self.kind, text)? });
        };
        let mut bytes = [&kind.to_le_bytes()[..], &(texts.len() as u64).to_le_bytes()].concat();
        for text in texts {
            bytes.extend(parse(kind, text)?);
        }
        Some(Self { kind: ARRAY, bytes })
    }

    /// For people.
    pub fn type_name(&self) -> String {
        let name = |kind| match kind {
            STRING => "text".to_owned(),
            BOOL => "true or false".to_owned(),
            F32 | F64 => "a number with a fraction".to_owned(),
            _ => {
                let sign = if is_signed(kind) { "signed" } else { "unsigned" };
                format!("a whole number ({sign}, {} bits)", 8 * width(kind).unwrap_or(0))
            }
        };
        self.elements().map_or(name(self.kind), |(kind, _)| format!("a list, each {}", name(kind)))
    }

    /// Of an array: their type, and their bytes.
    fn elements(&self) -> Option<(u32, &[u8])> {
        let (kind, rest) = self.bytes.split_first_chunk().filter(|_| self.kind == ARRAY)?;
        Some((u32::from_le_bytes(*kind), rest.get(size_of::<u64>()..)?))
    }

    pub fn as_u64(&self) -> Option<u64> {
        self.integer()?.try_into().ok()
    }

    /// The first element of an array of numbers.
    pub fn first(&self) -> Option<Self> {
        let (kind, elements) = self.elements()?;
        Some(Self { kind, bytes: elements.get(..width(kind)? as usize)?.to_vec() })
    }

    fn integer(&self) -> Option<i128> {
        let signed = match self.kind {
            U8 | U16 | U32 | U64 => false,
            I8 | I16 | I32 | I64 => true,
            _ => return None,
        };
        let negative = signed && self.bytes[self.bytes.len() - 1] >= 0x80;
        let mut extended = [if negative { 0xff } else { 0 }; 16];
        extended[..self.bytes.len()].copy_from_slice(&self.bytes);
        Some(i128::from_le_bytes(extended))
    }
}

fn is_signed(kind: u32) -> bool {
    matches!(kind, I8 | I16 | I32 | I64)
}

/// The bytes of `text` as a value of this type, if that can hold it.
fn parse(kind: u32, text: &str) -> Option<Vec<u8>> {
    // The standard library's parser would add its tables to the WebAssembly modules.
    let number = || serde_json::from_str::<f64>(text).ok().filter(|number| (*number as f32).is_finite());
    Some(match kind {
        STRING => Value::from(text).bytes,
        BOOL => vec![text.trim().to_ascii_lowercase().parse::<bool>().ok()?.into()],
        F32 => (number()? as f32).to_le_bytes().into(),
        F64 => number()?.to_le_bytes().into(),
        _ => {
            let integer = text.trim().parse::<i64>().ok()?;
            let value = Value { kind, bytes: integer.to_le_bytes()[..width(kind)? as usize].into() };
            (value.integer() == Some(integer.into())).then_some(value.bytes)?
        }
    })
}

/// An array shows only its length.
impl fmt::Display for Value {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        use bytemuck::pod_read_unaligned as read;
        match self.kind {
            STRING => String::from_utf8_lossy(&self.bytes[8..]).fmt(formatter),
            ARRAY => write!(formatter, "[{} values]", read::<u64>(&self.bytes[4..12])),
            BOOL => (self.bytes[0] != 0).fmt(formatter),
            F32 => read::<f32>(&self.bytes).fmt(formatter),
            F64 => read::<f64>(&self.bytes).fmt(formatter),
            _ => self.integer().unwrap_or_default().fmt(formatter),
        }
    }
}
