//! The plain fields that we read or write, with their numbers in `onnx.proto`.

use prost::Message as Proto;

use crate::base::Dtype;

/// The domain of ONNX Runtime's own operators.
pub(crate) const MICROSOFT: &str = "com.microsoft";

/// By their numbers in `TensorProto.DataType`.
const DTYPES: [(i32, Dtype); 19] = [
    (1, Dtype::F32),
    (2, Dtype::U8),
    (3, Dtype::I8),
    (4, Dtype::U16),
    (5, Dtype::I16),
    (6, Dtype::I32),
    (7, Dtype::I64),
    (9, Dtype::BOOL),
    (10, Dtype::F16),
    (11, Dtype::F64),
    (12, Dtype::U32),
    (13, Dtype::U64),
    (14, Dtype::C64),
    (16, Dtype::BF16),
    (17, Dtype::F8_E4M3),
    (18, Dtype::F8_E4M3FNUZ),
    (19, Dtype::F8_E5M2),
    (20, Dtype::F8_E5M2FNUZ),
    (24, Dtype::F8_E8M0),
];

pub(crate) fn dtype_of(code: i32) -> Option<Dtype> {
    DTYPES.iter().find(|(known, _)| *known == code).map(|&(_, dtype)| dtype)
}

pub(crate) fn code_of(dtype: Dtype) -> i32 {
    DTYPES.iter().find(|(_, known)| *known == dtype).expect("we write only types that ONNX has").0
}

pub(crate) fn is_standard(domain: &str) -> bool {
    matches!(domain, "" | "ai.onnx")
}

#[derive(Proto)]
pub(crate) struct ModelHead {
    #[prost(int64, tag = "1")]
    pub ir_version: i64,
    #[prost(string, tag = "2")]
    pub producer_name: String,
    #[prost(string, tag = "3")]
    pub producer_version: String,
}

#[derive(Proto)]
pub(crate) struct OperatorSet {
    #[prost(string, tag = "1")]
    pub domain: String,
    #[prost(int64, tag = "2")]
    pub version: i64,
}

#[derive(Clone, Proto)]
pub(crate) struct Node {
    #[prost(string, repeated, tag = "1")]
    pub inputs: Vec<String>,
    #[prost(string, repeated, tag = "2")]
    pub outputs: Vec<String>,
    #[prost(string, tag = "3")]
    pub name: String,
    #[prost(string, tag = "4")]
    pub op_type: String,
    /// Only of a new node. Those of one that was read are its message's children.
    #[prost(message, repeated, tag = "5")]
    pub attributes: Vec<Attribute>,
    #[prost(string, tag = "7")]
    pub domain: String,
}

#[derive(Clone, Proto)]
pub(crate) struct Attribute {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(float, optional, tag = "2")]
    pub float: Option<f32>,
    #[prost(int64, optional, tag = "3")]
    pub integer: Option<i64>,
    #[prost(int64, repeated, packed = "false", tag = "8")]
    pub integers: Vec<i64>,
    #[prost(int32, tag = "20")]
    pub kind: i32,
}

impl Attribute {
    pub fn of_integer(name: &str, value: i64) -> Self {
        const INT: i32 = 2;
        Self { name: name.to_owned(), integer: Some(value), kind: INT, ..Self::default() }
    }
}

#[derive(Proto)]
pub(crate) struct TensorHead {
    #[prost(int64, repeated, packed = "false", tag = "1")]
    pub dims: Vec<i64>,
    #[prost(int32, tag = "2")]
    pub data_type: i32,
    #[prost(string, tag = "8")]
    pub name: String,
    #[prost(bytes = "vec", tag = "9")]
    pub raw_data: Vec<u8>,
    #[prost(string, tag = "12")]
    pub doc_string: String,
    #[prost(message, repeated, tag = "13")]
    pub external_data: Vec<Entry>,
    #[prost(int32, tag = "14")]
    pub data_location: i32,
}

#[derive(Proto)]
pub(crate) struct Entry {
    #[prost(string, tag = "1")]
    pub key: String,
    #[prost(string, tag = "2")]
    pub value: String,
}

impl TensorHead {
    const EXTERNAL: i32 = 1;

    /// Only the fields that say in which file a tensor's data is.
    pub(super) fn pointing_to(location: &str, offset: u64, length: u64) -> Self {
        let entries = [
            ("location", location.to_owned()),
            ("offset", offset.to_string()),
            ("length", length.to_string()),
        ];
        let external_data = entries.map(|(key, value)| Entry { key: key.to_owned(), value }).into();
        Self { external_data, data_location: Self::EXTERNAL, ..Self::default() }
    }

    pub fn is_external(&self) -> bool {
        self.data_location == Self::EXTERNAL
    }

    pub fn external(&self, key: &str) -> Option<&str> {
        self.external_data.iter().rfind(|entry| entry.key == key).map(|entry| entry.value.as_str())
    }

    /// Its entry among the inputs of a graph.
    pub fn as_input(&self) -> Vec<u8> {
        let dims = self.dims.iter().map(|&value| Dimension { value: Some(value) }).collect();
        let tensor = TensorType { elem_type: self.data_type, shape: Some(Shape { dims }) };
        Input { name: self.name.clone(), r#type: Some(Type { tensor: Some(tensor) }) }.encode_to_vec()
    }
}

/// Of a `ValueInfoProto`.
#[derive(Proto)]
pub(crate) struct ValueName {
    #[prost(string, tag = "1")]
    pub name: String,
}

/// The same, whole.
#[derive(Proto)]
struct Input {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(message, optional, tag = "2")]
    r#type: Option<Type>,
}

#[derive(Proto)]
struct Type {
    #[prost(message, optional, tag = "1")]
    tensor: Option<TensorType>,
}

#[derive(Proto)]
struct TensorType {
    #[prost(int32, tag = "1")]
    elem_type: i32,
    #[prost(message, optional, tag = "2")]
    shape: Option<Shape>,
}

#[derive(Proto)]
struct Shape {
    #[prost(message, repeated, tag = "1")]
    dims: Vec<Dimension>,
}

#[derive(Proto)]
struct Dimension {
    #[prost(int64, optional, tag = "1")]
    value: Option<i64>,
}
