//! A GGUF writer that checks nothing.

/// The parts of a file.
#[derive(Clone, Default)]
pub struct GgufFile {
    keys: Vec<Vec<u8>>,
    descriptors: Vec<Vec<u8>>,
    data: Vec<u8>,
}

fn string(text: &str) -> Vec<u8> {
    [&(text.len() as u64).to_le_bytes(), text.as_bytes()].concat()
}

impl GgufFile {
    /// A value of the type numbered `kind`.
    #[must_use]
    pub fn key(mut self, key: &str, kind: u32, value: &[u8]) -> Self {
        self.keys.push([&string(key)[..], &kind.to_le_bytes(), value].concat());
        self
    }

    /// A value that is a string.
    #[must_use]
    pub fn text(self, key: &str, value: &str) -> Self {
        self.key(key, 8, &string(value))
    }

    /// A tensor of the type numbered `kind`. Its slowest axis is the first.
    #[must_use]
    pub fn tensor(mut self, name: &str, shape: &[u64], kind: u32, data: &[u8]) -> Self {
        self.data.resize(self.data.len().next_multiple_of(32), 0);
        let axes: Vec<u8> = shape.iter().rev().flat_map(|extent| extent.to_le_bytes()).collect();
        let rank = (shape.len() as u32).to_le_bytes();
        let offset = (self.data.len() as u64).to_le_bytes();
        self.descriptors.push([&string(name)[..], &rank, &axes, &kind.to_le_bytes(), &offset].concat());
        self.data.extend(data);
        self
    }

    /// A tensor in F32.
    #[must_use]
    pub fn floats(self, name: &str, shape: &[u64], values: &[f32]) -> Self {
        self.tensor(name, shape, 0, &values.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<_>>())
    }

    /// The whole file.
    pub fn bytes(&self) -> Vec<u8> {
        let counts = [self.descriptors.len(), self.keys.len()].map(|count| (count as u64).to_le_bytes());
        let mut file =
            [&b"GGUF\x03\0\0\0"[..], counts.as_flattened(), &self.keys.concat(), &self.descriptors.concat()]
                .concat();
        file.resize(file.len().next_multiple_of(32), 0);
        [file, self.data.clone()].concat()
    }
}

/// What `llama-imatrix` writes, for matrices by their name and the importance of each column.
pub fn imatrix(matrices: &[(&str, &[f32])]) -> Vec<u8> {
    imatrix_of_experts(matrices, 1)
}

/// The same, where each matrix has the columns of so many experts, one after the other.
pub fn imatrix_of_experts(matrices: &[(&str, &[f32])], experts: usize) -> Vec<u8> {
    let add = |file: GgufFile, (name, importance): &(&str, &[f32])| {
        let sums: Vec<f32> = importance.iter().map(|mean| mean * 8.0).collect();
        let [rows, columns] = [experts, sums.len() / experts].map(|size| size as u64);
        let file = file.floats(&format!("{name}.in_sum2"), &[rows, columns], &sums);
        file.floats(&format!("{name}.counts"), &[rows, 1], &vec![8.0; experts])
    };
    matrices.iter().fold(GgufFile::default().text("general.type", "imatrix"), add).bytes()
}
