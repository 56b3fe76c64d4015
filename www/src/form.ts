// The format, the scheme and their options, made from what the engine lists.

import type { Engine, FormatInfo, FormatName, ModelOptions, SchemeInfo, SettingInfo } from "fewbits";

import { byId, element, setText, setVisible } from "./dom.js";

export class OptionsForm {
  readonly #form = byId("options", HTMLFormElement);
  readonly #formats = byId("format", HTMLSelectElement);
  readonly #schemes = byId("scheme", HTMLSelectElement);
  readonly #settings = byId("settings", HTMLElement);
  readonly #engine: Engine;
  #format: FormatInfo | undefined;
  #scheme: SchemeInfo | undefined;

  constructor(engine: Engine, onChange: () => void) {
    this.#engine = engine;
    this.#formats.append(...engine.formats.map(({ name }) => element("option", {}, name)));
    this.#formats.oninput = () => {
      this.#showFormat();
    };
    this.#schemes.oninput = () => {
      this.#showScheme();
    };
    this.#showFormat();
    this.#form.oninput = onChange;
  }

  /** How the name of an output ends, with the scheme in it. */
  get suffix(): string {
    return `-${this.#schemes.value}${this.#format?.extension ?? ""}`;
  }

  chooseFormat(name: FormatName): void {
    if (this.#formats.value === name) return;
    this.#formats.value = name;
    this.#showFormat();
  }

  /** The engine checks the values. */
  get options(): ModelOptions {
    const data = new FormData(this.#form);
    const settings = (this.#scheme?.settings ?? []).flatMap(({ name, kind }) => {
      const value = data.get(name);
      if (value === null || value === "") return [];
      return [[name, kind === "flag" ? true : kind === "integer" ? Number(value) : value] as const];
    });
    const format = this.#format?.name;
    return {
      format,
      scheme: this.#scheme?.name,
      ...Object.fromEntries(settings),
      ...(format === "gguf" && ggufOptions()),
    };
  }

  #showFormat(): void {
    const format = (this.#format = this.#engine.formats.find(({ name }) => name === this.#formats.value));
    const schemes = this.#engine.schemes.filter(({ name }) => format?.schemes.includes(name));
    const groups = [...new Set(schemes.map((scheme) => scheme.origin))].map((label) => {
      const family = schemes.filter((scheme) => scheme.origin === label);
      return element("optgroup", { label }, ...family.map(({ name }) => element("option", {}, name)));
    });
    this.#schemes.replaceChildren(...groups);
    this.#schemes.value = format?.defaultScheme ?? "";
    setText("purpose", format?.summary ?? "");
    setVisible("gguf", format?.name === "gguf");
    this.#showScheme();
  }

  #showScheme(): void {
    const scheme = (this.#scheme = this.#engine.schemes.find(({ name }) => name === this.#schemes.value));
    setText("summary", scheme?.summary ?? "");
    const fields = (scheme?.settings ?? []).map((setting) => {
      const words = setting.name.replace(/[A-Z]/g, (capital) => ` ${capital.toLowerCase()}`);
      return element(
        "label",
        {},
        element("span", {}, words),
        control(setting),
        element("small", {}, setting.help),
      );
    });
    this.#settings.replaceChildren(...fields);
    setVisible("more", fields.length > 0 || this.#format?.name === "gguf");
  }
}

function ggufOptions(): ModelOptions {
  const field = (id: string): HTMLInputElement => byId(id, HTMLInputElement);
  return {
    imatrix: field("imatrix").files?.[0],
    name: field("name").value.trim() || undefined,
    preTokenizer: field("pre-tokenizer").value.trim() || undefined,
    requantize: field("requantize").checked,
  };
}

function control(setting: SettingInfo): HTMLElement {
  const { name } = setting;
  switch (setting.kind) {
    case "flag":
      return element("input", { name, type: "checkbox" });
    case "integer":
      return element("input", { name, type: "number", min: "0", placeholder: "default" });
    case "table":
      return element("select", { name }, ...setting.common.map((choice) => element("option", {}, choice)));
  }
}
