// The scheme and its options, made from what the engine lists.

import type { SchemeInfo, SchemeOptions, SettingInfo } from "fewbits";

import { byId, element } from "./dom.js";

export class SchemeForm {
  readonly #form = byId("options", HTMLFormElement);
  readonly #settings = byId("settings", HTMLElement);
  #scheme: SchemeInfo | undefined;

  constructor(schemes: readonly SchemeInfo[], onChange: () => void) {
    for (const scheme of schemes) {
      const radio = element("input", {
        type: "radio",
        name: "scheme",
        value: scheme.name,
        checked: !this.#scheme,
      });
      radio.oninput = () => {
        this.#select(scheme);
      };
      const text = [element("strong", {}, scheme.name), element("small", {}, scheme.summary)];
      byId("schemes", HTMLElement).append(element("label", {}, radio, ...text));
      if (radio.checked) this.#select(scheme);
    }
    this.#form.oninput = onChange;
  }

  /** The engine checks the values. */
  get options(): SchemeOptions {
    const data = new FormData(this.#form);
    const settings = (this.#scheme?.settings ?? []).flatMap(({ name, kind }) => {
      const value = data.get(name);
      if (value === null || value === "") return [];
      return [[name, kind === "flag" ? true : kind === "integer" ? Number(value) : value] as const];
    });
    return { scheme: this.#scheme?.name, ...Object.fromEntries(settings) };
  }

  #select(scheme: SchemeInfo): void {
    this.#scheme = scheme;
    const fields = scheme.settings.map((setting) => {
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
  }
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
