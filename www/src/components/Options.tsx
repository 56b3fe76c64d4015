import type { Engine, SchemeName } from "fewbits";
import type { VNode } from "preact";

import { words } from "../format.js";
import type { Purpose } from "../state/purpose.js";
import { chosenScheme, describe, settingsOf } from "../state/recipe.js";
import { Field } from "./Field.js";
import { GgufFields, OnnxFields, TokenizerFields, VectorFields } from "./FormatFields.js";
import { SettingControl } from "./SettingControl.js";

/** The fields are made from what the engine lists, and it is the engine that checks their values. */
export function Options({ engine, purpose }: { engine: Engine; purpose: Purpose }): VNode {
  const { format, recipe } = purpose;
  const own = engine.schemes.filter(({ name }) => format.schemes.includes(name));
  const scheme = own.find(({ name }) => name === chosenScheme(recipe));
  return (
    <details class="options">
      <summary>
        Scheme and options <small>{describe(recipe)}</small>
      </summary>
      <Field label="Scheme" help={scheme?.summary ?? ""}>
        <select
          id="scheme"
          value={scheme?.name ?? ""}
          onChange={({ currentTarget }) => {
            purpose.setScheme(currentTarget.value as SchemeName);
          }}
        >
          {!scheme && <option value="">by the size</option>}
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
      {scheme?.settings.map((info) => (
        <Field key={scheme.name + info.name} label={words(info.name)} help={info.help}>
          <SettingControl
            info={info}
            setting={settingsOf(recipe)[info.name]}
            onChange={(setting) => {
              purpose.setSetting(info.name, setting);
            }}
          />
        </Field>
      ))}
      {format.name === "gguf" && <GgufFields purpose={purpose} preTokenizers={engine.preTokenizers} />}
      {format.name === "onnx" && <OnnxFields purpose={purpose} />}
      {format.name === "fewbits" ? <VectorFields purpose={purpose} /> : <TokenizerFields purpose={purpose} />}
      <Field label="Requantize" help="Take a model that is quantized already, though the errors add up">
        <input
          type="checkbox"
          checked={recipe.extras.requantize ?? false}
          onChange={({ currentTarget }) => {
            purpose.setExtras({ requantize: currentTarget.checked });
          }}
        />
      </Field>
    </details>
  );
}
