export { heatMap, histogram } from "./tensor.js";
export { tradeoff } from "./tradeoff.js";
