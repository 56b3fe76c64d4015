//! Gated models.

use crate::server::Request;
use crate::setup::{QUANTIZE, Setup};

#[test]
fn a_token_opens_the_gate_and_goes_to_the_hub_alone() {
    let setup = Setup::new();
    setup.hub.state().gate = Some("secret");
    setup.fail(QUANTIZE, &[], "the model is gated: accept its terms");
    setup.fail(QUANTIZE, &[("HF_TOKEN", "stale")], "check that your token");
    setup.hub.requests();
    setup.succeed(QUANTIZE, &[("HF_TOKEN", "secret")]);
    for Request { path, authorization, .. } in setup.hub.requests() {
        assert_eq!(authorization.is_none(), path.starts_with("/large/"), "{path}");
    }
    setup.sandbox.write("home/token", "secret\r\n");
    setup.succeed(QUANTIZE, &[("HF_HUB_CACHE", "elsewhere")]);
    assert!(setup.sandbox.path("elsewhere/models--owner--tiny/blobs").is_dir());
}

#[test]
fn the_variables_count_as_for_hugging_faces_tools() {
    let setup = Setup::new();
    setup.hub.state().gate = Some("secret");
    setup.sandbox.write("home/token", "saved");
    let withheld = [("HF_TOKEN", "secret"), ("HF_HUB_DISABLE_IMPLICIT_TOKEN", "true")];
    setup.fail(QUANTIZE, &withheld, "unset HF_HUB_DISABLE_IMPLICIT_TOKEN");
    assert!(setup.hub.requests().iter().all(|request| request.authorization.is_none()));

    setup.fail(
        QUANTIZE,
        &[("HF_TOKEN", "stale"), ("HUGGING_FACE_HUB_TOKEN", "secret")],
        "check that your token",
    );
    setup.succeed(QUANTIZE, &[("HF_TOKEN", ""), ("HUGGING_FACE_HUB_TOKEN", "secret")]);
}
