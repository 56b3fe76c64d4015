import type { SettingInfo } from "fewbits";
import type { VNode } from "preact";

import { type Setting, isUnreadable } from "../state/recipe.js";

interface Props {
  info: SettingInfo;
  setting: Setting | undefined;
  onChange: (setting: Setting | undefined) => void;
}

export function SettingControl({ info, setting, onChange }: Props): VNode {
  switch (info.kind) {
    case "flag":
      return (
        <input
          type="checkbox"
          checked={setting !== undefined}
          onChange={({ currentTarget }) => {
            onChange(currentTarget.checked ? { flag: true } : undefined);
          }}
        />
      );
    case "integer":
      return (
        <input
          type="number"
          min="0"
          placeholder="default"
          value={setting && "digits" in setting ? (setting.digits ?? "") : ""}
          aria-invalid={isUnreadable(setting)}
          onInput={({ currentTarget: { value, validity } }) => {
            // The value of text that is no number is empty too.
            if (validity.badInput) onChange({ digits: null });
            else onChange(value === "" ? undefined : { digits: value });
          }}
        />
      );
    case "table":
      return (
        <select
          value={setting && "choice" in setting ? setting.choice : info.common[0]}
          onChange={({ currentTarget }) => {
            onChange({ choice: currentTarget.value });
          }}
        >
          {info.common.map((name) => (
            <option value={name}>{name}</option>
          ))}
        </select>
      );
  }
}
