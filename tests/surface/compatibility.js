// Has the TypeScript compiler prove that the package keeps what a release declared.
//
// To assign one version to the other would not do: that passes when an optional member goes or a method's parameter
// narrows, and fails when a scheme is added. So each released member becomes one claim, in a program that imports the
// current types. A claim spells out the member as it was, and a name in it means the current type of that name, which
// has claims of its own.
import { dirname, join } from "node:path";

import ts from "typescript";

/** The types that callers fill in, which may come to accept more. Callers read all others. */
const INPUTS = /(Options|Source|SourceFile|Output)$/;

const PRELUDE = `
  type Fits<From extends To, To> = From;
  type Lost<Old, New> = Old extends unknown ? ([Extract<New, Old>] extends [never] ? Old : never) : never;
  type AnyName<T> = T extends string ? string : T;`;

const fits = (from, to) => `{ type Claim = Fits<${from}, ${to}>; }`;

/** Each alternative of the old type is still one of the new, where it may have more members. */
const keepsAlternatives = (old, current) => fits(`Lost<${old}, ${current}>`, "never");

/** The code in a report of API Extractor. */
export const declarationsIn = (report) => /```ts\n(.*)```/s.exec(report)[1];

/** A line for each of the `released` declarations that `declarationFile` does not keep. */
export function breaks(released, declarationFile) {
  const { statements } = ts.createSourceFile("released.d.ts", released, ts.ScriptTarget.Latest, true);
  const exports = exportsOf(statements);
  const module = JSON.stringify(declarationFile.replace(/\.d\.ts$/, ".js"));
  const claims = [{ about: "the types that the claims use", code: PRELUDE }];
  for (const [local, exported] of exports) {
    claims.push({ about: exported, code: `import { ${exported} as ${local} } from ${module};` });
  }
  for (const declaration of statements.filter((statement) => !ts.isExportDeclaration(statement))) {
    const name = nameOf(declaration);
    if (exports.has(name)) claims.push(...claimsOfDeclaration(declaration));
    else claims.push({ about: name, code: declaration.getText() });
  }
  return disprove(claims, join(dirname(declarationFile), "claims.mts"));
}

/** What each declaration is exported as. A report renames those that a global would hide: `export { open_2 as open }`. */
function exportsOf(statements) {
  const exports = new Map();
  for (const statement of statements) {
    if (ts.isExportDeclaration(statement)) {
      for (const { propertyName, name } of statement.exportClause.elements)
        exports.set((propertyName ?? name).text, name.text);
    } else if (ts.getCombinedModifierFlags(statement) & ts.ModifierFlags.Export) {
      exports.set(nameOf(statement), nameOf(statement));
    }
  }
  return exports;
}

function nameOf(declaration) {
  if (!declaration.name || declaration.typeParameters) throw unknownForm(declaration);
  return declaration.name.getText();
}

function unknownForm(node) {
  return new Error(`tests/surface/compatibility.js needs a rule for this declaration: ${node.getText()}`);
}

function claimsOfDeclaration(declaration) {
  const name = nameOf(declaration);
  const claim = (code) => ({ about: name, code });
  if (ts.isFunctionDeclaration(declaration))
    return [claim(fits(`typeof ${name}`, functionType(declaration)))];
  if (ts.isTypeAliasDeclaration(declaration)) {
    const old = declaration.type.getText();
    return [claim(INPUTS.test(name) ? fits(old, name) : keepsAlternatives(old, name))];
  }
  if (!ts.isInterfaceDeclaration(declaration) && !ts.isClassDeclaration(declaration))
    throw unknownForm(declaration);

  const claims = declaration.members.flatMap((member) => claimsOfMember(name, member));
  const parents = (declaration.heritageClauses ?? []).flatMap(({ types }) =>
    types.map((type) => type.getText()),
  );
  for (const parent of parents) {
    claims.push(claim(fits(`keyof ${parent}`, `keyof ${name}`)), claim(fits(name, parent)));
  }
  if (INPUTS.test(name)) {
    // No new member may be required.
    const members = declaration.members.map((member) => member.getText()).join(" ");
    claims.push(claim(fits([`{ ${members} }`, ...parents].join(" & "), name)));
  }
  return claims;
}

function claimsOfMember(owner, member) {
  if (ts.isConstructorDeclaration(member)) {
    const code = fits(`typeof ${owner}`, `new (${parametersOf(member)}) => ${owner}`);
    return [{ about: `new ${owner}`, code }];
  }
  const key = nameOf(member);
  const index = ts.isComputedPropertyName(member.name)
    ? `typeof ${member.name.expression.getText()}`
    : `"${key}"`;
  const current = `${owner}[${index}]`;
  const claim = (code) => ({ about: `${owner}.${key}`, code });
  if (ts.isMethodSignature(member) || ts.isMethodDeclaration(member))
    return [claim(fits(current, functionType(member)))];
  if (!ts.isPropertySignature(member) && !ts.isPropertyDeclaration(member)) throw unknownForm(member);

  const declared = (member.type ?? member.initializer).getText();
  const old = member.questionToken ? `(${declared}) | undefined` : declared;
  if (INPUTS.test(owner)) return [claim(fits(old, current))];
  // A result may come to hold another name, such as that of a new format, but nothing else that it never held.
  return [claim(keepsAlternatives(old, current)), claim(fits(`AnyName<${current}>`, `AnyName<${old}>`))];
}

/** The compiler is strict about the parameters of a function type, and not about those of a method. */
function functionType(signature) {
  return `(${parametersOf(signature)}) => ${signature.type.getText()}`;
}

function parametersOf(signature) {
  return signature.parameters.map((parameter) => parameter.getText()).join(", ");
}

/** Compiles the claims, each on a line of its own, as if they were in the file `path`. */
function disprove(claims, path) {
  const options = { strict: true, module: ts.ModuleKind.NodeNext, target: ts.ScriptTarget.ESNext, types: [] };
  const text = claims.map(({ code }) => code.replace(/^\s*\/\/.*$/gm, "").replaceAll("\n", " ")).join("\n");
  const source = ts.createSourceFile(path, text, options.target);
  const host = ts.createCompilerHost(options);
  const readSource = host.getSourceFile;
  host.getSourceFile = (name, ...rest) => (name.endsWith("claims.mts") ? source : readSource(name, ...rest));
  const program = ts.createProgram([path], options, host);
  const diagnostics = [...program.getSyntacticDiagnostics(source), ...program.getSemanticDiagnostics(source)];
  return diagnostics.map(({ start, messageText }) => {
    const { about } = claims[source.getLineAndCharacterOfPosition(start).line];
    return `${about}: ${ts.flattenDiagnosticMessageText(messageText, "\n")}`;
  });
}
