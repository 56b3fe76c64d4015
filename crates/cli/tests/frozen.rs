//! The files in `tests/format`, which every later release must decode to the same values.

mod common;

use std::collections::BTreeSet;
use std::fs;

use common::Sandbox;
use fewbits::blockwise::Codebook;
use fewbits_model::{Format, Model};
use safetensors::SafeTensors;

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
