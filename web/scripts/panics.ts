// A panic in these modules is a trap with no message, so the code that would word one is only weight.

import binaryen from "binaryen";

/** The functions of Rust's standard library that begin a panic. None of them returns. */
const PANICS = [
  /^core\S*::panicking::/,
  /^core\S*::(option::(expect|unwrap)|result::unwrap)_failed/,
  /^core\S*::(slice|str)::\S*_fail$/,
  /^core\S*::cell::panic_/,
  /^alloc\S*::(raw_vec::(handle_error|capacity_overflow)|alloc::handle_alloc_error)/,
];

/** Binaryen's declarations leave this out. */
const functions = Reflect.get(binaryen, "Function") as {
  setBody(found: binaryen.FunctionRef, body: binaryen.ExpressionRef): void;
};

/** Makes each of those trap at once. The optimiser then drops their arguments, and all that only they called. */
export function withBarePanics(bytes: Uint8Array): Uint8Array {
  const module = binaryen.readBinary(bytes);
  for (let index = 0; index < module.getNumFunctions(); index++) {
    const found = module.getFunctionByIndex(index);
    const { name } = binaryen.getFunctionInfo(found);
    if (PANICS.some((pattern) => pattern.test(name))) functions.setBody(found, module.unreachable());
  }
  const bare = module.emitBinary();
  module.dispose();
  return bare;
}
