// `page-job.js MODEL REPEATS [SIZE]` makes a model into q4_k_m on the built site, or calibrates it to a size, and prints
// the time from the click to the result. For q4_k_m it adds the size of the WebAssembly memory.
import { launch } from "./browser.js";
import { drop, exposeMemory, openSite, wasmMebibytes } from "./site.js";

const [model, repeats, size] = process.argv.slice(2);
const browser = await launch();
const runs = [];
try {
  while (runs.length < Number(repeats)) {
    let close;
    const page = await openSite({ after: (hook) => (close = hook) }, browser, { edit: exposeMemory() });
    await drop(page, model);
    if (size) {
      await page.fill("#size", size);
      await page.check("#calibrate");
      await page.locator("#plan").getByText("becomes at most").waitFor();
    }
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
    runs.push({ seconds, mebibytes: size ? null : await wasmMebibytes(page) });
    await close();
  }
  process.stdout.write(JSON.stringify(runs));
} finally {
  await browser.close();
}
