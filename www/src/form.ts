// The scheme and its options, made from what the engine lists.

import type { SchemeInfo, SchemeOptions, SettingInfo } from "fewbits";

import { byId, element, setText, setVisible } from "./dom.js";

export class SchemeForm {
  readonly #form = byId("options", HTMLFormElement);
  readonly #settings = byId("settings", HTMLElement);
  #scheme: SchemeInfo | undefined;

  constructor(schemes: readonly SchemeInfo[], onChange: () => void) {
    const menu = byId("scheme", HTMLSelectElement);
    for (const label of new Set(schemes.map((scheme) => scheme.origin))) {
      const family = schemes.filter((scheme) => scheme.origin === label);
      menu.append(element("optgroup", { label }, ...family.map(({ name }) => element("option", {}, name))));
    }
    menu.oninput = () => {
      this.#select(schemes.find((scheme) => scheme.name === menu.value));
    };
    this.#select(schemes[0]);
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

  #select(scheme: SchemeInfo | undefined): void {
    this.#scheme = scheme;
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
    setVisible("more", fields.length > 0);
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
