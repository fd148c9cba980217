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

/** Every failure of this package. The message names the field and the numbers. */
export class PoolingError extends Error {
  override readonly name = "PoolingError";
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}
