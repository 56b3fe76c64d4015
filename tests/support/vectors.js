// Vectors to search, and the plain search that `fewbits/vectors` is held against. It also runs in a page.

/** Each has a few large values, and all lean one way, as embeddings do. */
export function randomVectors(count, dimensions, seed = 1) {
  const uniform = () => (seed = (seed * 48_271) % 2_147_483_647) / 2_147_483_647 - 0.5;
  return Float32Array.from(
    { length: count * dimensions },
    (_, i) => uniform() * (uniform() + uniform()) + 0.02 * Math.sin(i % dimensions),
  );
}

/** The best first. For the cosine, `lengths` are those of the rows. */
export function plainSearch(rows, query, count, lengths) {
  const queryLength = Math.hypot(...query);
  const dimensions = query.length;
  const best = [];
  for (let index = 0; index < rows.length / dimensions; index++) {
    let score = 0;
    for (let i = 0, at = index * dimensions; i < dimensions; i++, at++) score += rows[at] * query[i];
    if (lengths) score /= lengths[index] * queryLength;
    if (best.length === count && score <= best[count - 1].score) continue;
    best.push({ index, score });
    best.sort((a, b) => b.score - a.score);
    best.length = Math.min(best.length, count);
  }
  return best;
}

export function lengthsOf(rows, dimensions) {
  const lengthAt = (_, index) => Math.hypot(...rows.subarray(index * dimensions, (index + 1) * dimensions));
  return Float64Array.from({ length: rows.length / dimensions }, lengthAt);
}
