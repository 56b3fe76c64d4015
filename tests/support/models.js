// Models on disk, and the command that the browser is compared with.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import {
  createReadStream,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  rmSync,
  statSync,
  truncateSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";

import { root } from "./server.js";

export const sample = join(root, "www/public/sample.safetensors");

/** The folder of SmolLM2-135M-Instruct, and the options of a test that needs it. */
export const smollm2 = process.env.FEWBITS_MODEL;
export const needsSmollm2 = { skip: !smollm2 && "SmolLM2 is not downloaded" };

/** The same for all-MiniLM-L6-v2. */
export const minilm = process.env.FEWBITS_EMBEDDER;
export const needsMinilm = { skip: !minilm && "MiniLM is not downloaded" };

const folder = mkdtempSync(join(tmpdir(), "fewbits-models-"));
process.on("exit", () => rmSync(folder, { recursive: true, force: true }));

export const place = (name) => join(folder, name);

export function save(name, bytes) {
  mkdirSync(dirname(place(name)), { recursive: true });
  writeFileSync(place(name), bytes);
  return place(name);
}

export const wave = (count) => Float32Array.from({ length: count }, (_, i) => Math.sin(i * 12.9898) * 0.05);

/**
 * `tensors` maps names to Float32Arrays, or to numbers of zeros, which take no room on disk. Unless `shapes` says
 * otherwise, each has 64 columns.
 */
export function saveModel(name, tensors, shapes = {}) {
  const countOf = (values) => values.length ?? values;
  const header = {};
  let end = 0;
  for (const [tensor, values] of Object.entries(tensors)) {
    const count = countOf(values);
    const start = end;
    end += 4 * count;
    header[tensor] = {
      dtype: "F32",
      shape: shapes[tensor] ?? [count / 64, 64],
      data_offsets: [start, end],
    };
  }
  const path = saveRaw(name, header);
  let { size } = statSync(path);
  for (const values of Object.values(tensors)) {
    if (values.length) writeFileSync(path, values, { flag: "a" });
    size += 4 * countOf(values);
    truncateSync(path, size);
  }
  return path;
}

/** A file with exactly this header, which may be an object or text. */
export function saveRaw(name, header, ...data) {
  const json = Buffer.from(typeof header === "string" ? header : JSON.stringify(header));
  const parts = [BigUint64Array.of(BigInt(json.length)), json, ...data];
  return save(
    name,
    Buffer.concat(parts.map((part) => Buffer.from(part.buffer, part.byteOffset, part.byteLength))),
  );
}

/** A matrix of 2 × 256 with a scale for each block. */
export function saveFp8(name) {
  const header = {
    "a.weight": { dtype: "F8_E4M3", shape: [2, 256], data_offsets: [0, 512] },
    "a.weight_scale_inv": { dtype: "F32", shape: [1, 2], data_offsets: [512, 520] },
  };
  return saveRaw(name, header, new Uint8Array(512).fill(0x38), Float32Array.of(2, 3));
}

/** A folder that every format takes. */
export function saveLlama(name, { zeroTokens } = {}) {
  const matrices = ["gate", "up", "down"].map((role) => [`layers.0.mlp.${role}_proj.weight`, [256, 256]]);
  return saveDecoder(name, Object.fromEntries(matrices), { model_type: "llama" }, zeroTokens);
}

/** Its three experts are stacked, with gate and up in one tensor. */
export function saveMixture(name) {
  const feedForward = {
    "layers.0.mlp.gate.weight": [3, 256],
    "layers.0.mlp.experts.gate_up_proj": [3, 512, 256],
    "layers.0.mlp.experts.down_proj": [3, 256, 256],
  };
  return saveDecoder(name, feedForward, {
    model_type: "mixtral",
    num_local_experts: 3,
    num_key_value_heads: 4,
  });
}

/** An adapter for what `saveLlama` saves, which names `base` as its base. */
export function saveAdapter(name, base, settings = {}) {
  const module = "base_model.model.model.layers.0.mlp.up_proj";
  const [a, b] = [`${module}.lora_A.weight`, `${module}.lora_B.weight`];
  saveModel(
    `${name}/adapter_model.safetensors`,
    { [a]: wave(512), [b]: wave(513).subarray(1) },
    { [a]: [2, 256], [b]: [256, 2] },
  );
  save(
    `${name}/adapter_config.json`,
    JSON.stringify({ peft_type: "LORA", base_model_name_or_path: base, ...settings }),
  );
  return place(name);
}

/** With `zeroTokens`, its embedding is so many rows of zeros. */
function saveDecoder(name, feedForward, config, zeroTokens) {
  const shapes = { "embed_tokens.weight": [3, 256], "norm.weight": [256] };
  for (const norm of ["input", "post_attention"]) shapes[`layers.0.${norm}_layernorm.weight`] = [256];
  for (const role of "qkvo") shapes[`layers.0.self_attn.${role}_proj.weight`] = [256, 256];
  Object.assign(shapes, feedForward);
  // Each starts elsewhere in the wave, so that no two are equal.
  const values = Object.entries(shapes).map(([tensor, shape], index) => [
    tensor,
    wave(shape.reduce((count, size) => count * size) + index).subarray(index),
  ]);
  if (zeroTokens) {
    shapes["embed_tokens.weight"] = [zeroTokens, 256];
    values.push(["embed_tokens.weight", zeroTokens * 256]);
  }
  saveModel(`${name}/model.safetensors`, Object.fromEntries(values), shapes);
  const sizes = { num_hidden_layers: 1, hidden_size: 256, intermediate_size: 256, num_attention_heads: 4 };
  const model = { type: "BPE", vocab: { a: 0, b: 1, ab: 2 }, merges: ["a b"] };
  save(`${name}/config.json`, JSON.stringify({ ...config, tie_word_embeddings: true, ...sizes }));
  save(`${name}/tokenizer.json`, JSON.stringify({ pre_tokenizer: { type: "ByteLevel" }, model }));
  save(`${name}/tokenizer_config.json`, JSON.stringify({ eos_token: "b", chat_template: "{{ messages }}" }));
  return place(name);
}

/** The paths of two shards in one folder. */
export function saveShards(name) {
  return ["a", "b"].map((tensor, index) =>
    saveModel(`${name}/model-0000${index + 1}-of-00002.safetensors`, { [tensor]: wave(6400) }),
  );
}

export const filesIn = (folder) => readdirSync(folder).map((name) => join(folder, name));

export async function sha256(path) {
  const hash = createHash("sha256");
  for await (const chunk of createReadStream(path)) hash.update(chunk);
  return hash.digest("hex");
}

export function fewbits(...args) {
  return JSON.parse(
    execFileSync(process.env.FEWBITS, [...args, "--json"], { maxBuffer: Infinity, stdio: "pipe" }),
  );
}

/** The SHA-256 of what the command makes of `source`, in a file with this extension. */
export function fromCommandAs(extension, source, ...options) {
  fewbits("quantize", source, "-o", place(`command.${extension}`), "--force", ...options);
  return sha256(place(`command.${extension}`));
}

export const fromCommand = (source, ...options) => fromCommandAs("safetensors", source, ...options);

/** The format's version, its default alignment, and its numbers for a string value and an F32 tensor. */
const GGUF = { version: 3, alignment: 32, string: 8, f32: 0 };

/** What llama-imatrix would write for one matrix, of whose columns it saw one token. */
export function saveImatrix(name, matrix, importance) {
  const u32 = (number) => Buffer.from(Uint32Array.of(number).buffer);
  const u64 = (number) => Buffer.from(BigUint64Array.of(BigInt(number)).buffer);
  const text = (string) => [u64(string.length), Buffer.from(string)];
  const vector = (ending, length, offset) => [
    text(`${matrix}.${ending}`),
    u32(1),
    u64(length),
    u32(GGUF.f32),
    u64(offset),
  ];
  const counts = { tensors: 2, keys: 1 };
  const fields = [
    [Buffer.from("GGUF"), u32(GGUF.version), u64(counts.tensors), u64(counts.keys)],
    [text("general.type"), u32(GGUF.string), text("imatrix")],
    vector("in_sum2", importance.length, 0),
    vector("counts", 1, 4 * importance.length),
  ];
  const header = Buffer.concat(fields.flat(2));
  const padding = Buffer.alloc(Math.ceil(header.length / GGUF.alignment) * GGUF.alignment - header.length);
  const data = Buffer.from(Float32Array.of(...importance, 1).buffer);
  return save(name, Buffer.concat([header, padding, data]));
}

/** The folder that has real models in ONNX under their ids, and the options of a test that needs them. */
export const inOnnx = (id) => join(process.env.FEWBITS_MODELS, id);
export const needsOnnx = { skip: !process.env.FEWBITS_MODELS && "the models in ONNX are not downloaded" };

/** `values` as rows, as `numpy.save` writes them. */
export function saveArray(name, values, columns) {
  const header = `{'descr': '<f4', 'fortran_order': False, 'shape': (${values.length / columns}, ${columns}), }`;
  const start = Buffer.from(`\x93NUMPY\x01\0\x76\0${header.padEnd(117)}\n`, "latin1");
  return save(name, Buffer.concat([start, new Uint8Array(values.buffer)]));
}

/** A graph of one product, whose matrix is in the file at `location` if that is given. Only its protobuf is valid. */
export function saveGraph(name, location) {
  const varint = (value) => (value < 128 ? [value] : [(value & 127) | 128, ...varint(value >> 7)]);
  const number = (tag, value) => Buffer.from([tag << 3, ...varint(value)]);
  const field = (tag, ...parts) => {
    const contents = Buffer.concat(parts.map((part) => Buffer.from(part)));
    return Buffer.concat([Buffer.from([(tag << 3) | 2, ...varint(contents.length)]), contents]);
  };
  const data = wave(64 * 64).buffer;
  if (location) save(join(dirname(name), location), Buffer.from(data));
  const stored = location
    ? [field(13, field(1, "location"), field(2, location)), number(14, 1)]
    : [field(9, data)];
  const matrix = field(5, number(1, 64), number(1, 64), number(2, 1), field(8, "w"), ...stored);
  const node = field(
    1,
    field(1, "x"),
    field(1, "w"),
    field(2, "y"),
    field(3, "/dense/MatMul"),
    field(4, "MatMul"),
  );
  return save(name, Buffer.concat([number(1, 8), field(7, node, matrix), field(8, number(2, 17))]));
}
