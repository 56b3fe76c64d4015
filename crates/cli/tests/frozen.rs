//! The files in `tests/format`, which every later release must decode to the same values.

mod common;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use common::Sandbox;
use fewbits::blockwise::Codebook;
use fewbits_model::{Format, Model};
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde_json::json;

fn read(name: &str) -> Vec<u8> {
    fs::read(format!("{}/../../tests/format/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

#[test]
fn every_file_of_version_1_decodes_as_it_did() {
    let sandbox = Sandbox::new();
    let expected = read("v1-values.safetensors");
    let mut schemes = BTreeSet::new();
    for (name, values) in SafeTensors::deserialize(&expected).unwrap().tensors() {
        let file = read(&format!("v1/{name}.safetensors"));
        let listed = Model::from_bytes(&name, &file).unwrap().inspect().unwrap();
        schemes.extend(listed.tensors.into_iter().filter_map(|tensor| tensor.scheme));
        sandbox.write("in.safetensors", file);
        sandbox.succeed("dequantize in.safetensors -o out.safetensors --dtype f32 --force");
        let decoded = sandbox.read("out.safetensors");
        assert!(SafeTensors::deserialize(&decoded).unwrap().tensor("values").unwrap() == values, "{name}");
    }
    for scheme in Format::Fewbits.schemes() {
        assert!(schemes.contains(scheme.name()), "add a file of {scheme:?}");
    }
}

#[test]
fn a_single_tensor_in_nbits_decodes_as_the_manual_says() {
    // One block, with a scale of 0.5.
    let decode = |scheme: &str, mut parts: Vec<(&str, Dtype, Vec<u8>)>| {
        parts.push(("scales", Dtype::F16, vec![0x00, 0x38]));
        let roles: BTreeMap<_, _> = parts.iter().map(|&(role, ..)| (role, role)).collect();
        let record = json!({"scheme": scheme, "dtype": "F32", "shape": [3], "parts": roles, "parameters": {"block_size": 16}});
        let metadata = [("fewbits.version", "1".to_owned()), ("fewbits.tensor.values", record.to_string())];
        let views = parts.iter().map(|(role, dtype, bytes)| {
            (*role, TensorView::new(*dtype, vec![bytes.len() * 8 / dtype.bitsize()], bytes).unwrap())
        });
        let file =
            safetensors::serialize(views, Some(metadata.map(|(key, value)| (key.to_owned(), value)).into()));
        let sandbox = Sandbox::new();
        sandbox.write("in.safetensors", file.unwrap());
        sandbox.succeed("dequantize in.safetensors -o out.safetensors");
        let decoded = sandbox.read("out.safetensors");
        bytemuck::pod_read_unaligned::<[f32; 3]>(
            SafeTensors::deserialize(&decoded).unwrap().tensor("values").unwrap().data(),
        )
    };
    let bytes = [[0, 129, 255].as_slice(), &[128; 13]].concat();
    assert_eq!(decode("nbits8", vec![("codes", Dtype::U8, bytes)]), [-64.0, 0.5, 63.5]);
    let nibbles = vec![0xf0, 0x34, 0x33, 0x33, 0x33, 0x33, 0x33, 0x33];
    assert_eq!(
        decode("nbits4", vec![("codes", Dtype::U8, nibbles), ("zeros", Dtype::U8, vec![3])]),
        [-1.5, 6.0, 0.5]
    );
}

#[test]
fn the_named_tables_are_as_they_were() {
    let tables = read("v1-tables.safetensors");
    let tables = SafeTensors::deserialize(&tables).unwrap().tensors();
    assert_eq!(tables.len(), 25);
    for (name, entries) in tables {
        assert!(
            bytemuck::cast_slice::<_, u8>(Codebook::named(&name).unwrap().entries()) == entries.data(),
            "{name}"
        );
    }
}
