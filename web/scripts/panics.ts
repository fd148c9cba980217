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

/** Binaryen's declarations leave these two out. */
interface Segments {
  getDataSegmentInfo(segment: binaryen.DataSegmentRef): { data: ArrayBuffer; offset: number };
}
const functions = Reflect.get(binaryen, "Function") as {
  setBody(found: binaryen.FunctionRef, body: binaryen.ExpressionRef): void;
};

/**
 * Zeroes the source locations that panics would have named. Each is four words: the address and the length of a file's
 * name, a line and a column. The linker puts them among the constants, where the optimiser can't tell them apart.
 */
function eraseLocations(bytes: Uint8Array, constants: Uint8Array, address: number): void {
  const at = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).indexOf(constants);
  const before = Buffer.from(constants);
  for (let word = 0; word + 16 <= before.length; word += 4) {
    const start = before.readUInt32LE(word) - address;
    const end = start + before.readUInt32LE(word + 4);
    if (start < 0 || end > start + 256 || !/^[ -~]+\.rs\0$/.test(before.toString("latin1", start, end + 1))) continue;
    bytes.fill(0, at + word, at + word + 16).fill(0, at + start, at + end);
  }
}

/** Makes each of those trap at once. The optimiser then drops their arguments, and all that only they called. */
export function withBarePanics(bytes: Uint8Array): Uint8Array {
  const module = binaryen.readBinary(bytes);
  for (let index = 0; index < module.getNumFunctions(); index++) {
    const found = module.getFunctionByIndex(index);
    const { name } = binaryen.getFunctionInfo(found);
    if (PANICS.some((pattern) => pattern.test(name))) functions.setBody(found, module.unreachable());
  }
  const bare = module.emitBinary();
  const { data, offset } = (module as unknown as Segments).getDataSegmentInfo(module.getDataSegment(".rodata"));
  eraseLocations(bare, new Uint8Array(data), offset);
  module.dispose();
  return bare;
}
