// Times the top ten of 100,000 vectors of 384 values in Chromium, packed and as a Float32Array, and prints the
// milliseconds. It fails if the two differ.
import { join } from "node:path";

import { launch } from "./browser.js";
import { root, serve } from "./server.js";

const browser = await launch();
const server = await serve(
  { "/support/": join(root, "tests/support"), "/": join(root, "web/dist") },
  { isolated: false },
);
try {
  const page = await browser.context.newPage();
  await page.goto(`${server.url}/blank`);
  const timings = await page.evaluate(async () => {
    const { createEngine } = await import("/index.js");
    const { openVectors } = await import("/vectors/index.js");
    const { lengthsOf, plainSearch, randomVectors } = await import("/support/vectors.js");
    const shape = [100_000, 384];
    const engine = await createEngine({ threads: 1 });
    const values = randomVectors(...shape);
    const timings = [];
    for (const scheme of ["embedding8", "embedding4", "embedding2", "feedback1"]) {
      const packed = await engine.quantize(values, { scheme, shape });
      const [vectors, decoded] = [await openVectors(packed.bytes), await engine.dequantize(packed)];
      for (const [metric, lengths] of [["dot"], ["cosine", lengthsOf(decoded, shape[1])]]) {
        const runs = Array.from({ length: 21 }, (_, seed) => {
          const query = randomVectors(1, shape[1], 1000 + seed);
          const start = performance.now();
          const ours = vectors.search(query, { metric });
          const middle = performance.now();
          const plain = plainSearch(decoded, query, 10, lengths);
          const end = performance.now();
          if (ours.some(({ index }, rank) => index !== plain[rank].index))
            throw new Error(`${scheme} finds other rows`);
          return [middle - start, end - middle];
        });
        const median = (side) => runs.map((run) => run[side]).sort((a, b) => a - b)[runs.length >> 1];
        timings.push({ scheme, metric, packed: median(0), plain: median(1), first: runs[0][0] });
      }
      vectors.close();
    }
    return timings;
  });
  process.stdout.write(JSON.stringify(timings));
} finally {
  server.close();
  await browser.close();
}
