// `page-job.js MODEL REPEATS` makes a model into q4_k_m on the built site, and prints the time from the click to the
// result, with the size of the WebAssembly memory.
import { launch } from "./browser.js";
import { drop, exposeMemory, openSite, wasmMebibytes } from "./site.js";

const [model, repeats] = process.argv.slice(2);
const browser = await launch();
const runs = [];
try {
  while (runs.length < Number(repeats)) {
    let close;
    const page = await openSite({ after: (hook) => (close = hook) }, browser, { edit: exposeMemory() });
    await drop(page, model);
    // The pictures are drawn while a person would still be reading.
    await page.locator("#tradeoff svg").first().waitFor();
    await page.waitForFunction(() => !document.querySelector("[aria-busy=true]"));
    const seconds = await page.evaluate(async () => {
      const start = performance.now();
      document.querySelector("#start").click();
      await new Promise((resolve) => {
        const observer = new MutationObserver(() => document.querySelector("#result") && resolve());
        observer.observe(document.body, { childList: true, subtree: true });
      });
      return (performance.now() - start) / 1e3;
    });
    runs.push({ seconds, mebibytes: await wasmMebibytes(page) });
    await close();
  }
  process.stdout.write(JSON.stringify(runs));
} finally {
  await browser.close();
}
