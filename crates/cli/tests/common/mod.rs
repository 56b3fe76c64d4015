#![allow(dead_code, reason = "each test program uses a part of this")]

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::PathBuf;
use std::process::Command;

use fewbits_tiny::Tiny;
use serde_json::{Map, json};
use tempfile::TempDir;

/// A folder to run the command in.
pub struct Sandbox(TempDir);

pub struct Outcome {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    pub fn names(&self) -> Vec<String> {
        let mut names: Vec<_> = fs::read_dir(&self.0)
            .unwrap()
            .map(|entry| entry.unwrap().file_name().into_string().unwrap())
            .collect();
        names.sort();
        names
    }

    /// Writes F32 matrices of 1024 columns, without holding them in memory.
    pub fn model(&self, name: &str, tensors: &[(&str, u64)], value: impl Fn(u64) -> f32) {
        let mut header = Map::new();
        let mut end = 0;
        for (tensor, rows) in tensors {
            header.insert(
                tensor.to_string(),
                json!({"dtype": "F32", "shape": [rows, 1024], "data_offsets": [end, end + rows * 4096]}),
            );
            end += rows * 4096;
        }
        let header = serde_json::to_vec(&header).unwrap();
        self.write(name, [&(header.len() as u64).to_le_bytes()[..], &header].concat());
        let mut file = BufWriter::new(File::options().append(true).open(self.path(name)).unwrap());
        // The values repeat after 1021 rows, which no block or chunk size divides.
        let period: Vec<f32> = (0..(end / 4).min(1021 * 1024)).map(value).collect();
        let period: &[u8] = bytemuck::cast_slice(&period);
        for start in (0..end).step_by(period.len()) {
            file.write_all(&period[..period.len().min((end - start) as usize)]).unwrap();
        }
        file.flush().unwrap();
    }

    pub fn tiny(&self, folder: &str, model: &Tiny) {
        for (name, text) in &model.texts {
            self.write(&format!("{folder}/{name}"), text);
        }
        let file = File::create(self.path(folder).join(model.weights_name())).unwrap();
        model.write_weights(&mut BufWriter::new(file)).unwrap();
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_fewbits"));
        command.current_dir(&self.0).args(arguments.split_whitespace());
        // A mistyped name is a model's id, and no test may ask the real hub.
        command.env("HF_HUB_OFFLINE", "1").env("HF_HUB_CACHE", self.path("cache"));
        command
    }

    pub fn run(&self, arguments: &str) -> Outcome {
        Outcome::of(&mut self.command(arguments))
    }

    #[track_caller]
    pub fn succeed(&self, arguments: &str) -> String {
        let Outcome { status, stdout, stderr } = self.run(arguments);
        assert_eq!((status, stderr.as_str()), (Some(0), ""), "{arguments}");
        stdout
    }

    /// Also checks that the folder has the same files afterwards.
    #[track_caller]
    pub fn fail(&self, arguments: &str, expected_status: i32, cause: &str) {
        let before = self.names();
        let Outcome { status, stdout, stderr } = self.run(arguments);
        assert_eq!((status, stdout.as_str()), (Some(expected_status), ""), "{arguments}: {stderr}");
        assert!(stderr.contains(cause), "{arguments}: `{stderr}` lacks `{cause}`");
        assert_eq!(self.names(), before);
    }
}

impl Outcome {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { status: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}

pub fn wave(index: u64) -> f32 {
    (index as f32 * 12.9898).sin() * 0.05
}
