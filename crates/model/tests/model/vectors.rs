//! NumPy's arrays as a source, and ids.

use fewbits_model::{ErrorKind, Format, Ids, Recipe, Restore};
use fewbits_tiny::onnx::npy;

use crate::support::*;

fn array() -> Vec<u8> {
    npy("<f4", false, "(3, 64)", bytemuck::cast_slice(&weights(192)))
}

fn stored_ids(name: &str, text: &[u8]) -> fewbits_model::Result<String> {
    let packed = quantize(&array(), &Recipe::new().ids(Ids::from_file(name, text)?))?;
    Ok(key(&packed, "fewbits.ids").unwrap())
}

#[test]
fn an_array_gives_the_same_rows_however_numpy_saved_it() {
    let values = weights(192);
    let expected =
        quantize(&file(&[floats("values", &[3, 64], &values)]), &Recipe::new().scheme("embedding4")).unwrap();
    let doubles: Vec<f64> = values.iter().copied().map(f64::from).collect();
    let by_columns: Vec<f64> = (0..192).map(|i| doubles[i % 3 * 64 + i / 3]).collect();
    for source in [
        array(),
        npy("<f4", false, "(3, 1, 64)", bytemuck::cast_slice(&values)),
        npy("<f8", false, "(3, 64)", bytemuck::cast_slice(&doubles)),
        npy("<f8", true, "(3, 64)", bytemuck::cast_slice(&by_columns)),
    ] {
        assert_eq!(
            data::<u8>(&quantize(&source, &Recipe::new()).unwrap(), "values"),
            data::<u8>(&expected, "values")
        );
    }
    assert_eq!(open(&array()).unwrap().inspect().unwrap().format, "npy");
}

#[test]
fn what_is_no_array_of_floats_is_named() {
    let whole = array();
    for length in 6..whole.len() {
        assert_fails(open(&whole[..length]), ErrorKind::Truncated, &[]);
    }
    assert_fails(open(&whole.repeat(2)), ErrorKind::TrailingBytes, &["one array"]);
    for descr in ["|O", "<i8", ">f4"] {
        assert_fails(
            open(&npy(descr, false, "(1,)", &[0; 8])),
            ErrorKind::UnsupportedModel,
            &[descr, "float32"],
        );
    }
    assert_fails(open(&npy("<f4", false, "(-1, 2)", &[])), ErrorKind::InvalidHeader, &["numpy.save"]);
    assert_fails(
        plan(&whole, &Recipe::new().format(Format::Onnx)),
        ErrorKind::UnsupportedModel,
        &[".safetensors"],
    );
}

#[test]
fn ids_are_read_as_people_save_them() {
    for text in ["a\nb c\né", "a \n b c\t\né ", "\u{feff}a\r\nb c\r\né\r\n\r\n"] {
        assert_eq!(stored_ids("ids.txt", text.as_bytes()).unwrap(), r#"["a","b c","é"]"#);
    }
    assert_eq!(
        stored_ids("IDS.JSON", "\u{feff}[\n 7,\r\n \"007\", -1 ]".as_bytes()).unwrap(),
        r#"[7,"007",-1]"#
    );
    for (name, text, words) in [
        ("ids.csv", &b"id\na\nb\nc"[..], "4 ids for 3 vectors"),
        ("ids.txt", b"a\n\nc", "line 2 is empty"),
        ("ids.txt", b"\xff\xfea\0", "UTF-8"),
        ("ids.json", b"[1, 2.5, 3]", "entry 1 is 2.5"),
        ("ids.json", b"[1, 2, 9007199254740993]", "below 2^53"),
        ("ids.json", b"{}", "a JSON array"),
    ] {
        let error = stored_ids(name, text).unwrap_err().to_string();
        assert!(error.contains(words), "`{error}` lacks `{words}`");
    }
}

#[test]
fn ids_need_one_matrix_and_stay_with_it() {
    let recipe = Recipe::new().ids(Ids::from_file("ids", b"a\nb\nc").unwrap());
    let decoded = dequantize(&quantize(&array(), &recipe).unwrap(), &Restore::new()).unwrap();
    let again = quantize(&decoded, &Recipe::new().scheme("feedback1")).unwrap();
    assert_eq!(key(&again, "fewbits.ids").unwrap(), r#"["a","b","c"]"#);
    assert_fails(
        plan(&file(&[matrix("a", &[3, 64]), matrix("b", &[3, 64])]), &recipe),
        ErrorKind::InvalidOption,
        &["one matrix"],
    );
    assert_fails(recipe.format(Format::Gguf).check(), ErrorKind::InvalidOption, &["ids"]);
}
