import { PoolingError } from "./error.js";

/** @internal Refuses what isn't an object of options, and a misspelt option, which would silently be a default. */
export function checkOptions<O extends object>(call: string, given: O, known: readonly (keyof O & string)[]): void {
  const keys = `the options are ${known.join(", ")}`;
  if (typeof given !== "object" || given === null || Array.isArray(given))
    throw new PoolingError("argument", `${call} takes an object of options, not ${String(given)}; ${keys}`);
  const field = Object.keys(given).find((key) => !(known as readonly string[]).includes(key));
  if (field !== undefined)
    throw new PoolingError("argument", `${call} has no option ${field}; ${keys}`, { kind: "unknownKey", field });
}
