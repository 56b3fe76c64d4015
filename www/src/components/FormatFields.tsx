// The options that only some formats have.

import type { VNode } from "preact";

import type { Purpose } from "../state/purpose.js";
import { chosenScheme } from "../state/recipe.js";
import { Field } from "./Field.js";
import { FileField } from "./FileField.js";

type TextKey = "name" | "preTokenizer" | "splitSize" | "metadata";

function text(purpose: Purpose, key: TextKey) {
  return {
    spellcheck: false,
    autocapitalize: "off" as const,
    value: purpose.recipe.extras[key] ?? "",
    onInput: ({ currentTarget }: { currentTarget: { value: string } }) => {
      purpose.setExtras({ [key]: currentTarget.value });
    },
  };
}

export function GgufFields({
  purpose,
  preTokenizers,
}: {
  purpose: Purpose;
  preTokenizers: readonly string[];
}): VNode {
  return (
    <>
      {chosenScheme(purpose.recipe) && <FurtherSchemes purpose={purpose} />}
      <FileField
        id="imatrix"
        label="Importance matrix"
        help="The file that llama-imatrix wrote, to spend precision where it matters"
        accept=".gguf"
        files={[purpose.recipe.extras.imatrix]}
        onChange={([imatrix]) => {
          purpose.setExtras({ imatrix });
        }}
      />
      <Field label="Largest part" help="Such as 2GB, which is the most that wllama takes">
        <input type="text" id="split-size" placeholder="one file" {...text(purpose, "splitSize")} />
      </Field>
      <Field label="Model name" help="As the file records it">
        <input type="text" placeholder="its folder or id" {...text(purpose, "name")} />
      </Field>
      <Field label="Metadata" help="A line for each key. The licence and the tags come from the model’s card">
        <textarea id="metadata" rows={2} placeholder="general.author=…" {...text(purpose, "metadata")} />
      </Field>
      <Field label="Pre-tokenizer" help="llama.cpp’s name for the rule that splits text">
        <input
          type="text"
          placeholder="recognized"
          list="pre-tokenizers"
          {...text(purpose, "preTokenizer")}
        />
      </Field>
      <datalist id="pre-tokenizers">
        {preTokenizers.map((name) => (
          <option value={name} />
        ))}
      </datalist>
    </>
  );
}

export function OnnxFields({ purpose }: { purpose: Purpose }): VNode {
  return (
    <>
      <Field
        label="As a zip"
        help="With the config and the tokenizer, in the folder that transformers.js loads"
      >
        <input
          type="checkbox"
          id="zip"
          checked={purpose.recipe.extras.zip ?? false}
          onChange={({ currentTarget }) => {
            purpose.setExtras({ zip: currentTarget.checked });
          }}
        />
      </Field>
      <Field label="Largest file" help="Such as 25MB, for a host that limits them">
        <input type="text" id="split-size" placeholder="one file" {...text(purpose, "splitSize")} />
      </Field>
    </>
  );
}

export function VectorFields({ purpose }: { purpose: Purpose }): VNode {
  return (
    <FileField
      id="ids"
      label="Ids"
      help="For vectors: an id for each, as a JSON array or one on each line"
      files={[purpose.recipe.extras.ids]}
      onChange={([ids]) => {
        purpose.setExtras({ ids });
      }}
    />
  );
}

function FurtherSchemes({ purpose }: { purpose: Purpose }): VNode {
  const { scheme: chosen, also } = purpose.recipe;
  return (
    <div class="field" role="group" aria-labelledby="also">
      <span id="also">Also make</span>
      <div class="ticks">
        {purpose.format.schemes.map((scheme) => (
          <label key={scheme}>
            <input
              type="checkbox"
              checked={scheme === chosen || also.includes(scheme)}
              disabled={scheme === chosen}
              onChange={({ currentTarget }) => {
                purpose.setFurther(scheme, currentTarget.checked);
              }}
            />
            {scheme}
          </label>
        ))}
      </div>
    </div>
  );
}

export function TokenizerFields({ purpose }: { purpose: Purpose }): VNode {
  const { chatTemplate, tokenizer = [] } = purpose.recipe.extras;
  return (
    <>
      <FileField
        id="chat-template"
        label="Chat template"
        help="A file in Jinja, in place of the model’s"
        files={[chatTemplate]}
        onChange={([file]) => {
          purpose.setExtras({ chatTemplate: file });
        }}
      />
      <FileField
        id="tokenizer"
        label="Tokenizer"
        help="Its tokenizer.json and its config, in place of the model’s"
        multiple
        files={tokenizer}
        onChange={(files) => {
          purpose.setExtras({ tokenizer: files });
        }}
      />
      {tokenizer.length === 0 && (
        <Field label="Or that of" help="A model on the hub, such as the one that was fine-tuned">
          <input
            type="text"
            placeholder="owner/name"
            spellcheck={false}
            autocapitalize="off"
            defaultValue={purpose.recipe.extras.tokenizerId ?? ""}
            // Not at each key, as that would ask the hub for every start of the id.
            onChange={({ currentTarget }) => {
              purpose.setExtras({ tokenizerId: currentTarget.value });
            }}
          />
        </Field>
      )}
    </>
  );
}
