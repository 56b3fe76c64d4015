//! A repository that has its model in ONNX too.

use fewbits_tiny::onnx::Onnx;

use crate::setup::Setup;

#[test]
fn only_the_graph_and_its_data_are_downloaded() {
    let setup = Setup::new();
    let graph = Onnx::of_products(&[[256, 128], [128, 64]]);
    let mut data = Vec::new();
    graph.write_data(&mut data).unwrap();
    for (name, bytes) in [
        ("onnx/model.onnx", graph.bytes()),
        ("onnx/model.onnx_data", data),
        ("onnx/model_q4.onnx", vec![b'x'; 9]),
    ] {
        setup.sandbox.write(&format!("local/{name}"), &bytes);
        setup.hub.state().files.push((name.to_owned(), bytes));
    }
    setup.sandbox.succeed("quantize local -o expected.onnx");
    let fetched = || Vec::from_iter(setup.hub.requests().into_iter().map(|request| request.path)).join(" ");

    assert_eq!(setup.run("quantize owner/tiny -o out.onnx --dry-run", &[]).status, Some(0));
    assert!(!fetched().contains("onnx_data"));
    for variables in [&[][..], &[("HF_HUB_OFFLINE", "1")]] {
        let outcome = setup.run("quantize owner/tiny -o out.onnx --force", variables);
        assert_eq!(outcome.status, Some(0), "{}", outcome.stderr);
        assert!(setup.sandbox.read("out.onnx") == setup.sandbox.read("expected.onnx"));
    }
    assert!(
        fetched().contains("onnx_data")
            && !fetched().contains("model_q4")
            && !fetched().contains(".safetensors")
    );
}
