// Draws one matrix of a compressed file. Only that matrix is fetched and decoded.

import { open } from "fewbits/decode";

const [select, output, canvas] = [
  document.querySelector("select"),
  document.querySelector("output"),
  document.querySelector("canvas"),
];
if (!select || !output || !canvas) throw new Error("the page lacks an element");

const weights = await open("weights.safetensors");
const matrices = weights.tensors.filter(({ shape }) => shape.length === 2);

const show = async (): Promise<void> => {
  const [height = 0, width = 0] = matrices[select.selectedIndex]?.shape ?? [];
  const values = await weights.get(select.value);
  const rms = Math.sqrt(values.reduce((sum, value) => sum + value * value, 0) / values.length);
  const image = new ImageData(width, height);
  values.forEach((value, index) => {
    const shade = 128 + (48 * value) / rms;
    image.data.set([shade, shade, shade, 255], 4 * index);
  });
  Object.assign(canvas, { width, height }).getContext("2d")?.putImageData(image, 0, 0);
  output.value = `${height} × ${width}, root mean square ${rms.toFixed(4)}`;
};

select.append(...matrices.map(({ name }) => new Option(name)));
select.onchange = show;
await show();
