// Turning a function into a tool.

import { type CallContext, type Effect, Image, type Json, type Tier, ToolError } from "./types.js";

interface Issue {
  readonly message: string;
  readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[] | undefined;
}
type Validated<Value> = { readonly value: Value; readonly issues?: undefined } | { readonly issues: readonly Issue[] };

/** The part of Standard Schema that is used here. Zod, Valibot and ArkType follow it. */
export interface StandardSchema<Value> {
  readonly "~standard": {
    readonly validate: (value: unknown) => Validated<Value> | Promise<Validated<Value>>;
    readonly jsonSchema?: { readonly input: (options: { target: "draft-2020-12" }) => Json };
  };
}

export interface ToolDefinition<Arguments> {
  name: string;
  description: string;
  /** The schema of the arguments, which are one object. */
  input?: StandardSchema<Arguments>;
  /** Needed only if `input` cannot give its own. */
  jsonSchema?: Json;
  /** By default "external". */
  effect?: Effect;
  tier?: Tier;
  /** In seconds. By default 30. */
  timeout?: number;
  /** It returns a value, an `Image`, or an array of a value and images. */
  run: (args: Arguments, context: CallContext) => unknown;
}

export interface OwnTool {
  description: { name: string } & Json;
  run: (args: Json, context: CallContext) => Promise<{ value: unknown; images: string[] }>;
}

export function tool<Arguments = Json>(definition: ToolDefinition<Arguments>): OwnTool {
  const { name, description, input, effect = "external", tier, timeout } = definition;
  const ownSchema = input ? input["~standard"].jsonSchema?.input({ target: "draft-2020-12" }) : { type: "object" };
  const input_schema = definition.jsonSchema ?? ownSchema;
  if (!input_schema) throw new TypeError(`the input of ${name} gives no JSON Schema; pass jsonSchema too`);

  const run = async (args: Json, context: CallContext) => {
    const checked = input ? await validated(input, args) : (args as Arguments);
    return splitImages(await definition.run(checked, context));
  };
  return { description: { name, description, input_schema, effect, tier, timeout }, run };
}

async function validated<Value>(schema: StandardSchema<Value>, args: Json): Promise<Value> {
  const outcome = await schema["~standard"].validate(args);
  if (!outcome.issues) return outcome.value;
  throw new ToolError("invalid_arguments", outcome.issues.map(describe).join("; "));
}

function describe({ message, path = [] }: Issue): string {
  const steps = path.map((step) => String(typeof step === "object" ? step.key : step));
  return steps.length > 0 ? `${steps.join(".")}: ${message}` : message;
}

function splitImages(returned: unknown): { value: unknown; images: string[] } {
  const parts: unknown[] = Array.isArray(returned) ? returned : [returned];
  const images = parts.filter((part) => part instanceof Image).map((image) => image.base64);
  const value = images.length > 0 ? parts.find((part) => !(part instanceof Image)) : returned;
  return { value: value ?? null, images };
}
