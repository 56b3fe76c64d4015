//! Asks the allocator beforehand, because an allocation that fails would end the module.

use std::hint::black_box;

use wasm_bindgen::prelude::*;

/// Whether buffers of all these sizes in bytes can be had at once. None of their memory is touched.
#[wasm_bindgen(js_name = hasRoom)]
pub fn has_room(sizes: &[f64]) -> bool {
    let reserve = |&size: &f64| {
        let mut buffer = Vec::<u8>::new();
        // The cast saturates, and so much is never had.
        buffer.try_reserve_exact(size as usize).ok()?;
        // The compiler would drop a buffer that nothing uses, and assume that it was had.
        Some(black_box(buffer))
    };
    sizes.iter().map(reserve).collect::<Option<Vec<_>>>().is_some()
}
