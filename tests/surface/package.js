// Checks the types of each entry point of the built package: API Extractor's report must be the recorded one, and what
// the release declared must still hold. With `--record`, the reports are written anew.
import { readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";

import { Extractor, ExtractorConfig } from "@microsoft/api-extractor";

import { root } from "../support/server.js";
import { breaks, declarationsIn } from "./compatibility.js";

const REPORT_ENDING = ".api.md";
const records = join(root, "tests/surface");
const manifestPath = join(root, "web/package.json");
const manifest = JSON.parse(readFileSync(manifestPath, "utf8"));

/** The declaration file of each entry point, by the name of its report: `fewbits/decode` has `fewbits-decode.api.md`. */
function entryPoints() {
  const entries = new Map();
  for (const [path, target] of Object.entries(manifest.exports)) {
    if (path === "./package.json") continue;
    if (!target.types) throw new Error(`the entry point ${path} in web/package.json needs "types"`);
    const name = path.replace(".", manifest.name).replaceAll("/", "-");
    entries.set(name + REPORT_ENDING, join(root, "web", target.types));
  }
  return entries;
}

function matchesRecord(reportFileName, declarationFile) {
  const config = ExtractorConfig.prepare({
    configObjectFullPath: undefined,
    packageJsonFullPath: manifestPath,
    configObject: {
      projectFolder: join(root, "web"),
      mainEntryPointFilePath: declarationFile,
      newlineKind: "lf",
      compiler: {
        overrideTsconfig: {
          extends: "../tsconfig.base.json",
          compilerOptions: { module: "NodeNext", skipLibCheck: true },
          files: [declarationFile],
        },
      },
      apiReport: {
        enabled: true,
        reportFileName,
        reportFolder: records,
        reportTempFolder: join(root, "target/surface"),
        // A type that is not exported still shapes the functions that take it.
        includeForgottenExports: true,
      },
      messages: { compilerMessageReporting: { default: { logLevel: "error" } } },
    },
  });
  const options = { localBuild: process.argv.includes("--record"), printApiReportDiff: true };
  return Extractor.invoke(config, options).succeeded;
}

const entries = entryPoints();
const faults = [];
for (const [report, declarationFile] of entries) {
  if (!matchesRecord(report, declarationFile))
    faults.push(`tests/surface/${report} is out of date: run \`cargo xtask surface\` and review the change`);
}
for (const report of readdirSync(join(records, "release"))) {
  if (!report.endsWith(REPORT_ENDING)) continue;
  const released = declarationsIn(readFileSync(join(records, "release", report), "utf8"));
  const found = entries.has(report) ? breaks(released, entries.get(report)) : ["the entry point is gone"];
  faults.push(...found.map((fault) => `a break of the release's ${report}: ${fault}`));
}
for (const fault of faults) console.error(fault);
if (faults.length > 0) process.exitCode = 1;
