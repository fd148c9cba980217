/**
 * The kind of a failure. Codes stay the same in every release.
 *
 * - `descriptor`, `tensor`, `binding`: that part of the call is invalid.
 * - `argument`: a value is not of the kind that its type says.
 * - `limit`, `outOfMemory`: the call is valid, but too large.
 * - `noAdapter`: the GPU was demanded, and there is no WebGPU.
 * - `device`: the device was lost, or ran out of memory.
 * - `wasm`: the WebAssembly module couldn't be loaded, or hasn't been yet.
 * - `disposed`: the object was used after its `dispose()`.
 */
export type ErrorCode =
  | "descriptor"
  | "tensor"
  | "binding"
  | "argument"
  | "limit"
  | "outOfMemory"
  | "noAdapter"
  | "device"
  | "wasm"
  | "disposed";

/** What a program may want to do about a failure that the Rust crate found. It is finer than the code. */
export type ErrorKind =
  | "invalid"
  | "unknownKey"
  | "ambiguousAxes"
  | "overLimit"
  | "beyondGpus"
  | "notBuilt"
  | "outOfMemory"
  | "noAdapter"
  | "noComputeShaders"
  | "device"
  | "cancelled";

type ErrorFacts = Partial<Pick<PoolingError, "kind" | "field" | "axis" | "value" | "limit">>;

/** Every failure of this package. The message names the field and the numbers. Those that it has are properties too. */
export class PoolingError extends Error {
  override readonly name = "PoolingError";
  readonly code: ErrorCode;
  readonly kind: ErrorKind | undefined;
  /** The key, the part of a tensor or the slot that is at fault. */
  readonly field: string | undefined;
  /** The axis of the shape that is at fault. */
  readonly axis: number | undefined;
  /** The whole number that is at fault, and the bound that it is beyond. */
  readonly value: number | undefined;
  readonly limit: number | undefined;

  constructor(code: ErrorCode, message: string, options?: ErrorOptions & ErrorFacts) {
    super(message, options);
    this.code = code;
    this.kind = options?.kind;
    this.field = options?.field;
    this.axis = options?.axis;
    this.value = options?.value;
    this.limit = options?.limit;
  }
}

/** @internal As the crate refuses what a slot is bound to. */
export function refusal(slot: string, reason: string): PoolingError {
  return new PoolingError("binding", `cannot bind ${slot}: ${reason}`, { kind: "invalid", field: slot });
}
