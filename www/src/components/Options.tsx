import type { FormatInfo, ModelOptions, SchemeInfo, SchemeName, SettingInfo } from "fewbits";
import type { VNode } from "preact";

import { type Recipe, withScheme } from "../recipe.js";
import { Field } from "./Field.js";

interface Props {
  schemes: readonly SchemeInfo[];
  format: FormatInfo;
  recipe: Recipe;
  onChange: (recipe: Recipe) => void;
}

/** The fields are made from what the engine lists, and it is the engine that checks their values. */
export function Options({ schemes, format, recipe, onChange }: Props): VNode {
  const own = schemes.filter(({ name }) => format.schemes.includes(name));
  const scheme = own.find(({ name }) => name === recipe.scheme);
  return (
    <details class="options">
      <summary>Scheme and options</summary>
      <Field label="Scheme" help={scheme?.summary ?? ""}>
        <select
          id="scheme"
          value={recipe.scheme}
          onChange={({ currentTarget }) => {
            onChange(withScheme(recipe, currentTarget.value as SchemeName));
          }}
        >
          {[...new Set(own.map(({ origin }) => origin))].map((label) => (
            <optgroup label={label}>
              {own
                .filter(({ origin }) => origin === label)
                .map(({ name }) => (
                  <option value={name}>{name}</option>
                ))}
            </optgroup>
          ))}
        </select>
      </Field>
      {scheme?.settings.map((setting) => (
        <Field
          key={scheme.name + setting.name}
          label={setting.name.replace(/[A-Z]/g, (capital) => ` ${capital.toLowerCase()}`)}
          help={setting.help}
        >
          <Control
            setting={setting}
            onValue={(value) => {
              onChange({ ...recipe, settings: { ...recipe.settings, [setting.name]: value } });
            }}
          />
        </Field>
      ))}
      {format.name === "gguf" && (
        <GgufFields
          onChange={(more) => {
            onChange({ ...recipe, extras: { ...recipe.extras, ...more } });
          }}
        />
      )}
    </details>
  );
}

function Control({ setting, onValue }: { setting: SettingInfo; onValue: (value: unknown) => void }): VNode {
  switch (setting.kind) {
    case "flag":
      return (
        <input
          type="checkbox"
          onChange={({ currentTarget }) => {
            onValue(currentTarget.checked || undefined);
          }}
        />
      );
    case "integer":
      return (
        <input
          type="number"
          min="0"
          placeholder="default"
          onInput={({ currentTarget: { value } }) => {
            onValue(value === "" ? undefined : Number(value));
          }}
        />
      );
    case "table":
      return (
        <select
          onChange={({ currentTarget }) => {
            onValue(currentTarget.value);
          }}
        >
          {setting.common.map((name) => (
            <option>{name}</option>
          ))}
        </select>
      );
  }
}

function GgufFields({ onChange }: { onChange: (options: ModelOptions) => void }): VNode {
  const text = (key: "name" | "preTokenizer", placeholder: string): VNode => (
    <input
      type="text"
      placeholder={placeholder}
      spellcheck={false}
      onInput={({ currentTarget }) => {
        onChange({ [key]: currentTarget.value.trim() || undefined });
      }}
    />
  );
  return (
    <>
      <Field
        label="Importance matrix"
        help="The file that llama-imatrix wrote, to spend precision where it matters"
      >
        <input
          type="file"
          id="imatrix"
          accept=".gguf"
          onChange={({ currentTarget }) => {
            onChange({ imatrix: currentTarget.files?.[0] });
          }}
        />
      </Field>
      <Field label="Model name" help="As the file records it">
        {text("name", "its folder or id")}
      </Field>
      <Field label="Pre-tokenizer" help="llama.cpp’s name for the rule that splits text">
        {text("preTokenizer", "recognized")}
      </Field>
      <Field label="Requantize" help="Take a file that is quantized already, though the errors add up">
        <input
          type="checkbox"
          onChange={({ currentTarget }) => {
            onChange({ requantize: currentTarget.checked });
          }}
        />
      </Field>
    </>
  );
}
